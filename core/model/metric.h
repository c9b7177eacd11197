#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/alloc_type.h"
#include "core/model/recording.h"
#include "core/model/schema.h"

namespace memprofd {

// One real measurement of a context, as the index keeps it for the metrics. What the schema cannot give is 0.
#pragma pack(push, 4)
struct Observation {
  std::uint64_t total_size;
  std::uint64_t byte_seconds;
  std::uint64_t access_count;
  std::uint32_t alloc_count;
  Temperature temperature;
};
#pragma pack(pop)

enum class Unit : std::uint8_t { kCount, kBytes, kByteSeconds };

constexpr std::string_view NameOf(Unit unit) {
  constexpr std::array<std::string_view, 3> kNames = {"count", "bytes", "byte_seconds"};
  return kNames[static_cast<std::size_t>(unit)];
}

// What the metrics of one observation are made from.
struct Measured {
  const Observation& fields;
  const HeapCounters* counters;  // Null unless `record` made the profile.
  AllocType type;
  const Thresholds& thresholds;

  std::uint64_t Counter(std::uint64_t HeapCounters::* counter) const {
    return counters != nullptr ? counters->*counter : 0;
  }
  std::uint64_t TemporaryCount() const {
    const std::uint64_t by_mean =
        std::uint64_t{fields.alloc_count} * (thresholds.IsTemporary(fields.temperature) ? 1 : 0);
    if (counters == nullptr) return by_mean;
    // The recorder has counted for one lifetime. That count is a bound for any other.
    const std::uint64_t counted = counters->temporary_count;
    if (thresholds.temporary_lifetime_s == kTemporaryLifetimeS) return counted;
    return thresholds.temporary_lifetime_s < kTemporaryLifetimeS ? std::min(by_mean, counted)
                                                                 : std::max(by_mean, counted);
  }
  bool IsUntouched() const {
    return fields.access_count == 0 && (counters == nullptr || !counters->Has(HeapCounters::kAccessesUnknown));
  }
};

// Where a metric's values come from.
enum class Origin : std::uint8_t {
  kFields,          // LLVM's.
  kRecorder,        // Only a recording has it.
  kRecorderOrMean,  // A recording has it exactly. Any other profile has an estimate from the means of its fields.
};

struct MetricTraits {
  std::string_view name;    // In JSON, `sort=` and `metric=`.
  std::string_view title;   // For people.
  std::string_view column;  // In a table on a terminal.
  Unit unit;
  bool is_primary;         // Tables show the others only when they are sorted by them.
  std::string_view gauge;  // In /metrics.
  std::string_view help;
  Origin origin;
  std::array<std::optional<Field>, 4> needs;
  // What one observation adds.
  std::uint64_t (*measure)(const Measured&);
};

// What rows and flame graphs are measured in. Parameters, answers and /metrics loop over this table.
// clang-format off
inline constexpr std::array kMetrics = {
    MetricTraits{"alloc_count", "Allocations", "allocs", Unit::kCount, true,
                 "memprofd_profile_allocations", "Allocations.", Origin::kFields, {Field::kAllocCount},
                 [](const Measured& seen) { return std::uint64_t{seen.fields.alloc_count}; }},
    MetricTraits{"total_size", "Bytes", "bytes", Unit::kBytes, true,
                 "memprofd_profile_allocated_bytes", "Bytes allocated.", Origin::kFields, {Field::kTotalSize},
                 [](const Measured& seen) { return seen.fields.total_size; }},
    MetricTraits{"cold_size", "Cold bytes", "cold", Unit::kBytes, true,
                 "memprofd_profile_cold_bytes", "Cold bytes allocated.", Origin::kFields,
                 {Field::kTotalSize, Field::kAllocCount, Field::kTotalLifetime, Field::kTotalLifetimeAccessDensity},
                 [](const Measured& seen) { return seen.fields.total_size * (seen.type == AllocType::kCold ? 1 : 0); }},
    MetricTraits{"byte_seconds", "Held", "held", Unit::kByteSeconds, true,
                 "memprofd_profile_held_byte_seconds", "Size times lifetime, added up. An estimate unless recorded.",
                 Origin::kRecorderOrMean, {Field::kTotalSize, Field::kAllocCount, Field::kTotalLifetime},
                 [](const Measured& seen) { return seen.fields.byte_seconds; }},
    MetricTraits{"temporary_count", "Temporaries", "temporary", Unit::kCount, false,
                 "memprofd_profile_temporary_allocations",
                 "Allocations that lived less than temporary_lifetime. An estimate unless recorded.",
                 Origin::kRecorderOrMean, {Field::kAllocCount, Field::kTotalLifetime},
                 [](const Measured& seen) { return seen.TemporaryCount(); }},
    MetricTraits{"access_count", "Accesses", "accesses", Unit::kCount, false,
                 "memprofd_profile_accesses", "Accesses by instrumented code.", Origin::kFields,
                 {Field::kTotalAccessCount},
                 [](const Measured& seen) { return seen.fields.access_count; }},
    MetricTraits{"untouched_size", "Untouched", "untouched", Unit::kBytes, false,
                 "memprofd_profile_untouched_bytes", "Bytes that instrumented code never touched.", Origin::kFields,
                 {Field::kTotalSize, Field::kTotalAccessCount},
                 [](const Measured& seen) { return seen.fields.total_size * (seen.IsUntouched() ? 1 : 0); }},
    MetricTraits{"peak_size", "At the peak", "peak", Unit::kBytes, true,
                 "memprofd_profile_peak_bytes", "Bytes that were live when the heap was largest.", Origin::kRecorder, {},
                 [](const Measured& seen) { return seen.Counter(&HeapCounters::peak_size); }},
    MetricTraits{"live_size", "Not freed", "live", Unit::kBytes, true,
                 "memprofd_profile_live_bytes", "Bytes that were not freed at the end.", Origin::kRecorder, {},
                 [](const Measured& seen) { return seen.Counter(&HeapCounters::live_size); }},
    MetricTraits{"live_count", "Blocks not freed", "blocks", Unit::kCount, false,
                 "memprofd_profile_live_blocks", "Blocks that were not freed at the end.", Origin::kRecorder, {},
                 [](const Measured& seen) { return seen.Counter(&HeapCounters::live_count); }},
};
// clang-format on

// A row of kMetrics.
enum class Metric : std::uint8_t {
  kAllocCount,
  kTotalSize,
  kColdSize,
  kByteSeconds,
  kTemporaryCount,
  kAccessCount,
  kUntouchedSize,
  kPeakSize,
  kLiveSize,
  kLiveCount,
};

inline constexpr auto kAllMetrics = [] {
  std::array<Metric, kMetrics.size()> all{};
  for (std::size_t row = 0; row < all.size(); ++row) all[row] = static_cast<Metric>(row);
  return all;
}();

constexpr const MetricTraits& TraitsOf(Metric metric) { return kMetrics[static_cast<std::size_t>(metric)]; }
constexpr std::string_view NameOf(Metric metric) { return TraitsOf(metric).name; }

static_assert(NameOf(Metric::kAllocCount) == "alloc_count" && NameOf(Metric::kTotalSize) == "total_size" &&
              NameOf(Metric::kColdSize) == "cold_size" && NameOf(Metric::kByteSeconds) == "byte_seconds" &&
              NameOf(Metric::kTemporaryCount) == "temporary_count" && NameOf(Metric::kAccessCount) == "access_count" &&
              NameOf(Metric::kUntouchedSize) == "untouched_size" && NameOf(Metric::kPeakSize) == "peak_size" &&
              NameOf(Metric::kLiveSize) == "live_size" && NameOf(Metric::kLiveCount) == "live_count");

// The inverse of NameOf. Throws kBadRequest with the names that there are.
Metric ParseMetricName(std::string_view name);

// The metrics that one profile has. The default has none.
class MetricSet {
 public:
  MetricSet() = default;
  MetricSet(const Schema& schema, bool is_recorded);

  bool Has(Metric metric) const {
    return is_set_ && !missing_fields_[static_cast<std::size_t>(metric)] &&
           (is_recorded_ || TraitsOf(metric).origin != Origin::kRecorder);
  }
  // Whether `record` made the profile, and so has counted block by block.
  bool is_recorded() const { return is_recorded_; }
  bool IsExact(Metric metric, const Thresholds& thresholds) const;
  // The metric's title, which says if it is an estimate.
  std::string TitleOf(Metric metric, const Thresholds& thresholds) const;
  // Its column, with a tilde if byte-seconds are estimated.
  std::string ColumnOf(Metric metric) const;
  // Whether contexts can be told cold or not.
  bool has_classes() const { return has_classes_; }
  // Throws kBadRequest, with what the profile of that name lacks and how to get it.
  void Require(Metric metric, std::string_view profile) const;

 private:
  std::array<std::optional<Field>, kMetrics.size()> missing_fields_;  // The first, for each metric.
  bool has_classes_ = false;
  bool is_recorded_ = false;
  bool is_set_ = false;
};

}  // namespace memprofd
