#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/model/alloc_type.h"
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

struct MetricTraits {
  std::string_view name;    // In JSON, `sort=` and `metric=`.
  std::string_view title;   // For people.
  std::string_view column;  // In a table on a terminal.
  Unit unit;
  bool is_primary;         // Tables show the others only when they are sorted by them.
  std::string_view gauge;  // In /metrics.
  std::string_view help;
  std::array<std::optional<Field>, 4> needs;
  // What one observation of that class adds.
  std::uint64_t (*measure)(const Observation&, AllocType, const Thresholds&);
};

// What rows and flame graphs are measured in. Parameters, answers and /metrics loop over this table.
// clang-format off
inline constexpr std::array kMetrics = {
    MetricTraits{"alloc_count", "Allocations", "allocs", Unit::kCount, true,
                 "memprofd_profile_allocations", "Allocations.", {Field::kAllocCount},
                 [](const Observation& seen, AllocType, const Thresholds&) { return std::uint64_t{seen.alloc_count}; }},
    MetricTraits{"total_size", "Bytes", "bytes", Unit::kBytes, true,
                 "memprofd_profile_allocated_bytes", "Bytes allocated.", {Field::kTotalSize},
                 [](const Observation& seen, AllocType, const Thresholds&) { return seen.total_size; }},
    MetricTraits{"cold_size", "Cold bytes", "cold", Unit::kBytes, true,
                 "memprofd_profile_cold_bytes", "Cold bytes allocated.",
                 {Field::kTotalSize, Field::kAllocCount, Field::kTotalLifetime, Field::kTotalLifetimeAccessDensity},
                 [](const Observation& seen, AllocType type, const Thresholds&) {
                   return seen.total_size * (type == AllocType::kCold ? 1 : 0);
                 }},
    MetricTraits{"byte_seconds", "Held (estimate)", "held~", Unit::kByteSeconds, true,
                 "memprofd_profile_held_byte_seconds", "Size times lifetime, added up. An estimate.",
                 {Field::kTotalSize, Field::kAllocCount, Field::kTotalLifetime},
                 [](const Observation& seen, AllocType, const Thresholds&) { return seen.byte_seconds; }},
    MetricTraits{"temporary_count", "Temporaries", "temporary", Unit::kCount, false,
                 "memprofd_profile_temporary_allocations", "Allocations with a mean lifetime under temporary_lifetime.",
                 {Field::kAllocCount, Field::kTotalLifetime},
                 [](const Observation& seen, AllocType, const Thresholds& thresholds) {
                   return std::uint64_t{seen.alloc_count} * (thresholds.IsTemporary(seen.temperature) ? 1 : 0);
                 }},
    MetricTraits{"access_count", "Accesses", "accesses", Unit::kCount, false,
                 "memprofd_profile_accesses", "Accesses by instrumented code.", {Field::kTotalAccessCount},
                 [](const Observation& seen, AllocType, const Thresholds&) { return seen.access_count; }},
    MetricTraits{"untouched_size", "Untouched", "untouched", Unit::kBytes, false,
                 "memprofd_profile_untouched_bytes", "Bytes that instrumented code never touched.",
                 {Field::kTotalSize, Field::kTotalAccessCount},
                 [](const Observation& seen, AllocType, const Thresholds&) {
                   return seen.total_size * (seen.access_count == 0 ? 1 : 0);
                 }},
};
// clang-format on

// A row of kMetrics. Only those that other code singles out need a name here.
enum class Metric : std::uint8_t {
  kAllocCount,
  kTotalSize,
  kColdSize,
  kByteSeconds,
  kTemporaryCount,
  kUntouchedSize = 6,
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
              NameOf(Metric::kTemporaryCount) == "temporary_count" &&
              NameOf(Metric::kUntouchedSize) == "untouched_size");

// The inverse of NameOf. Throws kBadRequest with the names that there are.
Metric ParseMetricName(std::string_view name);

// The metrics that one profile has. The default has none.
class MetricSet {
 public:
  MetricSet() = default;
  explicit MetricSet(const Schema& schema);

  bool Has(Metric metric) const { return !missing_fields_[static_cast<std::size_t>(metric)] && is_set_; }
  // Whether contexts can be told cold or not.
  bool has_classes() const { return has_classes_; }
  // Throws kBadRequest, with what the profile of that name lacks and how to get it.
  void Require(Metric metric, std::string_view profile) const;

 private:
  std::array<std::optional<Field>, kMetrics.size()> missing_fields_;  // The first, for each metric.
  bool has_classes_ = false;
  bool is_set_ = false;
};

}  // namespace memprofd
