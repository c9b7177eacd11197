#pragma once

#include <cstddef>
#include <vector>

#include "core/index/profile.h"

namespace memprofd {

inline constexpr std::size_t kMaxReportedProblems = 20;

// Reads every byte that belongs to the MemProf data, and goes on past damage where it can. Returns what is wrong,
// up to kMaxReportedProblems different things.
std::vector<Error> Inspect(const Profile& profile);

}  // namespace memprofd
