#pragma once

#include <cstddef>

#include "core/index/context_table.h"
#include "core/model/alloc_type.h"
#include "core/write/draft.h"

namespace memprofd {

// Makes of a draft what the compiler hints best. Each context keeps its stack, and so its id. It gets one entry, with
// the class that has most of its bytes, those bytes, and counters that give that class under any usual thresholds. Each
// call site gets the functions that it was seen to call, with which the link can clone through an indirect call.
// Returns the number of cold contexts. Throws kUnsupported if the draft lacks a field that classes need.
std::size_t RewriteForCompiler(Draft& draft, const Thresholds& thresholds);

// Whether there are entries, and all have such counters, which no run gives.
bool IsForCompiler(const InfoPool& infos, InfoIndex first);
bool IsForCompiler(const ContextTable& contexts);

}  // namespace memprofd
