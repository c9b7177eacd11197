#include "core/hints/threshold_suggestions.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace memprofd {
namespace {

// From LLVM's default on.
constexpr auto kDensities = std::to_array<double>({0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000});
constexpr std::array kAccessShares = {0.01, 0.05, 0.2};
constexpr double kMinColdLifetimeMs = 2;  // The clock has steps of 1 ms.

// The largest of 1, 2 and 5 times a power of ten that is no more than the number, which is at least 1.
double RoundedDown(double number) {
  const double power = std::pow(10, std::floor(std::log10(number)));
  return power * (number >= 5 * power ? 5 : number >= 2 * power ? 2 : 1);
}

template <typename Visit>
void ForEachObservation(const Selection& selection, Visit visit) {
  for (ContextIndex context{}; context < selection.contexts().size(); ++context) {
    ThrowIfStopped(selection.question().stop);
    if (selection.IsDropped(context)) continue;
    for (const Observation& observation : selection.contexts().ObservationsOf(context)) visit(observation);
  }
}

}  // namespace

std::vector<SuggestedThresholds> SuggestThresholds(const Selection& selection) {
  const bool is_exact = selection.question().profile.metrics().Has(Metric::kAccessCount);
  const auto accesses_of = [&](const Observation& seen) {
    if (is_exact) return static_cast<double>(seen.access_count);
    const Temperature mean = seen.temperature;
    return seen.alloc_count == 0
               ? 0
               : static_cast<double>(seen.total_size) * mean.access_density * std::max(mean.lifetime_ms, 1.0F) / 1000;
  };
  double longest_ms = 0;
  double all_accesses = 0;
  ForEachObservation(selection, [&](const Observation& seen) {
    if (seen.alloc_count != 0) longest_ms = std::max<double>(longest_ms, seen.temperature.lifetime_ms);
    all_accesses += accesses_of(seen);
  });
  if (longest_ms / 4 < kMinColdLifetimeMs) return {};

  const double lifetime_s = std::min(RoundedDown(longest_ms / 4) / 1000, Thresholds().cold_lifetime_s);
  std::array<SuggestedThresholds, kDensities.size()> candidates;
  for (std::size_t i = 0; i < candidates.size(); ++i) candidates[i] = {lifetime_s, kDensities[i], 0, 0, is_exact};
  ForEachObservation(selection, [&](const Observation& seen) {
    for (SuggestedThresholds& candidate : candidates) {
      if (Thresholds{candidate.cold_density, lifetime_s}.Classify(seen.temperature) != AllocType::kCold) continue;
      candidate.cold_size = SaturatingAdd(candidate.cold_size, seen.total_size);
      if (all_accesses > 0) candidate.access_share += accesses_of(seen) / all_accesses;
    }
  });

  std::vector<SuggestedThresholds> suggestions;
  for (const double max_share : kAccessShares) {
    const auto within = std::ranges::partition_point(
        candidates, [&](const SuggestedThresholds& candidate) { return candidate.access_share <= max_share; });
    const auto best = std::ranges::max_element(candidates.begin(), within, {}, &SuggestedThresholds::cold_size);
    const std::uint64_t earlier = suggestions.empty() ? 0 : suggestions.back().cold_size;
    if (best != within && best->cold_size - earlier > earlier / 10) suggestions.push_back(*best);
  }
  return suggestions;
}

}  // namespace memprofd
