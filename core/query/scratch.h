#pragma once

#include <cstdint>

#include "core/index/profile.h"

// Upper estimates of the memory that work on a profile takes while it runs, in bytes. They build nothing: until an
// index gives the real counts, they follow from the file's size.
namespace memprofd {

// Building the indexes that are not built yet, beyond what these then keep. 0 once the contexts are built.
std::uint64_t IndexBuildBytes(const Profile& profile);

// Any question but a flame graph, without its rendered answer.
std::uint64_t PassScratchBytes(const Profile& profile);

// One side of a flame graph, without the nodes of its answer.
std::uint64_t FlameScratchBytes(const Profile& profile);

// Predicting hints, and then a pass.
std::uint64_t HintScratchBytes(const Profile& profile);

}  // namespace memprofd
