#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/query/top.h"

namespace memprofd {

// Sums over the observations whose mean is in some range.
struct Bucket {
  std::uint64_t observations = 0;
  std::uint64_t alloc_count = 0;
  std::uint64_t total_size = 0;
  std::uint64_t cold_size = 0;

  Bucket& operator+=(const Bucket& other);
};

// Each bucket holds the means below its bound and not below the one before. A last one holds the rest, and the
// observations without allocations, which have no mean.
inline constexpr std::array<float, 7> kLifetimeBoundsMs = {1, 10, 100, 1e3, 1e4, 1e5, 1e6};
inline constexpr std::array<std::uint64_t, 11> kSizeBounds = {16,      64,      256,     1 << 10, 1 << 12, 1 << 14,
                                                              1 << 16, 1 << 18, 1 << 20, 1 << 22, 1 << 24};

struct Summary {
  static constexpr std::size_t kTopFunctions = 5;

  Totals totals;
  std::vector<PlaceRow> top_functions;  // By self size; only `self` is filled.
  std::array<Bucket, kLifetimeBoundsMs.size() + 1> by_lifetime;
  std::array<Bucket, kSizeBounds.size() + 1> by_size;
  // The part of each of those whose smallest and largest blocks belong in different ones. Empty without those fields.
  std::array<Bucket, kSizeBounds.size() + 1> spanning_by_size;
};

inline bool HasSizeRange(const Schema& schema) { return schema.Has(Field::kMinSize) && schema.Has(Field::kMaxSize); }

// Needs the call tree only for a filter on frames.
Summary Summarize(const Question& question);

// Byte-seconds over the duration, if the profile has both.
std::optional<std::uint64_t> MeanLiveSize(const Profile& profile, const Totals& totals);

// A cell of a grid of mean lifetime against access density, with kCellsPerDecade steps to a factor of ten.
struct DistributionCell {
  static constexpr int kCellsPerDecade = 4;

  // From the first value up to, but not including, the second. The lowest cells reach down to 0.
  std::array<double, 2> lifetime_s{};
  std::array<double, 2> access_density{};
  Bucket sums;
  std::uint64_t value = 0;  // In the metric that was asked for.
};

// The cells that are not empty. Observations without allocations are in none. With `by_context`, all observations of
// a context go by its means, as the filter's bounds do.
std::vector<DistributionCell> Distribute(const Question& question, Metric metric = Metric::kTotalSize,
                                         bool by_context = false);

}  // namespace memprofd
