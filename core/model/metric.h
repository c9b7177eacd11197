#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/model/alloc_type.h"
#include "core/model/schema.h"

namespace memprofd {

// The fields that metrics read, and that the index therefore keeps in memory.
inline constexpr std::array kKeptFields = {Field::kAllocCount, Field::kTotalSize};

// One real measurement of a context. Fields that the schema lacks are 0.
struct Observation {
  std::array<std::uint64_t, kKeptFields.size()> kept;
  Temperature temperature;

  template <Field kField>
  std::uint64_t Get() const {
    constexpr auto kAt = std::ranges::find(kKeptFields, kField) - kKeptFields.begin();
    return std::get<kAt>(kept);
  }
  std::uint64_t alloc_count() const { return Get<Field::kAllocCount>(); }
  std::uint64_t total_size() const { return Get<Field::kTotalSize>(); }
};

enum class Unit : std::uint8_t { kCount, kBytes };

constexpr std::string_view NameOf(Unit unit) {
  constexpr std::array<std::string_view, 2> kNames = {"count", "bytes"};
  return kNames[static_cast<std::size_t>(unit)];
}

struct MetricTraits {
  std::string_view name;    // In JSON, `sort=` and `metric=`.
  std::string_view title;   // For people.
  std::string_view column;  // In a table on a terminal.
  Unit unit;
  std::string_view gauge;  // In /metrics.
  std::string_view help;
  std::array<std::optional<Field>, 4> needs;
  // What one observation of that class adds.
  std::uint64_t (*measure)(const Observation&, AllocType, const Thresholds&);
};

// What rows and flame graphs are measured in. Parameters, answers and /metrics loop over this table.
inline constexpr std::array kMetrics = {
    MetricTraits{"alloc_count",
                 "Allocations",
                 "allocs",
                 Unit::kCount,
                 "memprofd_profile_allocations",
                 "Allocations.",
                 {Field::kAllocCount},
                 [](const Observation& seen, AllocType, const Thresholds&) { return seen.alloc_count(); }},
    MetricTraits{"total_size",
                 "Bytes",
                 "bytes",
                 Unit::kBytes,
                 "memprofd_profile_allocated_bytes",
                 "Bytes allocated.",
                 {Field::kTotalSize},
                 [](const Observation& seen, AllocType, const Thresholds&) { return seen.total_size(); }},
    MetricTraits{"cold_size",
                 "Cold bytes",
                 "cold",
                 Unit::kBytes,
                 "memprofd_profile_cold_bytes",
                 "Cold bytes allocated.",
                 {Field::kTotalSize, Field::kAllocCount, Field::kTotalLifetime, Field::kTotalLifetimeAccessDensity},
                 [](const Observation& seen, AllocType type, const Thresholds&) {
                   return seen.total_size() * (type == AllocType::kCold ? 1 : 0);
                 }},
};

// A row of kMetrics. Only those that other code singles out need a name here.
enum class Metric : std::uint8_t { kAllocCount, kTotalSize, kColdSize };

inline constexpr auto kAllMetrics = [] {
  std::array<Metric, kMetrics.size()> all{};
  for (std::size_t row = 0; row < all.size(); ++row) all[row] = static_cast<Metric>(row);
  return all;
}();

constexpr const MetricTraits& TraitsOf(Metric metric) { return kMetrics[static_cast<std::size_t>(metric)]; }
constexpr std::string_view NameOf(Metric metric) { return TraitsOf(metric).name; }

static_assert(NameOf(Metric::kAllocCount) == "alloc_count" && NameOf(Metric::kTotalSize) == "total_size" &&
              NameOf(Metric::kColdSize) == "cold_size");

// The first field that the metric needs and the schema lacks.
inline std::optional<Field> MissingField(const Schema& schema, Metric metric) {
  for (const std::optional<Field>& field : TraitsOf(metric).needs) {
    if (field && !schema.Has(*field)) return field;
  }
  return std::nullopt;
}

inline bool CanMeasure(const Schema& schema, Metric metric) { return !MissingField(schema, metric); }

}  // namespace memprofd
