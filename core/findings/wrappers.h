#pragma once

#include <vector>

#include "core/query/context_view.h"

namespace memprofd {

// The functions that only allocate on behalf of their callers, and those that call them for the same end, as long
// as they take nearly all bytes or allocations. Hiding them shows who asked. The innermost come first.
std::vector<Guid> FindWrappers(const Question& question);

}  // namespace memprofd
