#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/symbols/fit.h"

namespace memprofd {

// Which of several binaries, given by their tables, an indexed profile needs; it has no build ids to tell. One is left
// out if it knows none of the functions, or if those that fit more frames know all that it knows and fit all that it
// fits. Two builds that fit equally well both stay. `edges` is called only if two place a function differently.
std::vector<bool> ChooseBinaries(std::span<const SymbolTable> tables, std::span<const Frame> distinct_frames,
                                 const std::function<std::span<const Edge>()>& edges);

// Adds those of the wanted functions that `own` lacks, or knows by name alone. Returns how many in `added`.
SymbolTable Supplement(const SymbolTable& own, const SymbolTable& other, std::span<const Guid> wanted,
                       std::size_t& added);

}  // namespace memprofd
