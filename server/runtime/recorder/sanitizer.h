#pragma once

// Programs that are built with -fmemory-profile, or with another sanitizer. Their runtime replaces the allocator, and
// calls hooks. Instrumented libraries in a program without that runtime get what they need of it from here.

#include <link.h>

namespace memprofd::recorder {

// Gives the module that has the runtime, or null.
const link_map* HookSanitizer();
// Keeps LLVM's runtime from leaving a file. Call it again in a forked child.
void SilenceRuntime();

// Whether this library stands in for LLVM's runtime. Blocks then have to be kept from sharing a counter.
extern bool is_access_runtime;

}  // namespace memprofd::recorder
