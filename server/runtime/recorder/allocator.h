#pragma once

// `malloc` and its kin, which pass each call on to the allocator that the program would have had.

#include <link.h>

namespace memprofd::recorder {

void FindNextAllocator();
// Decides how the allocator's calls are seen. `sanitizer` is the module whose hooks report them, or null.
void WatchAllocator(const link_map* sanitizer);
// Makes a library that is opened with RTLD_DEEPBIND, and so prefers the C library's symbols, use the program's
// allocator.
void RedirectLibcAllocator();

}  // namespace memprofd::recorder
