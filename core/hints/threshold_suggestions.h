#pragma once

#include <cstdint>
#include <vector>

#include "core/query/selection.h"

namespace memprofd {

struct SuggestedThresholds {
  double cold_lifetime_s = 0;
  double cold_density = 0;
  std::uint64_t cold_size = 0;
  double access_share = 0;     // The cold blocks' part of all accesses.
  bool is_share_exact = true;  // Without a count of accesses, it is estimated from densities.
};

// Thresholds that suit the run: a quarter of its longest lifetime, and the densities that make the most bytes cold
// within 1%, 5% and 20% of all accesses. A later one is left out unless it adds a tenth to the bytes.
std::vector<SuggestedThresholds> SuggestThresholds(const Selection& selection);

}  // namespace memprofd
