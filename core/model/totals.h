#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>

#include "core/model/mem_info.h"
#include "core/model/metric.h"

namespace memprofd {

// Sums over a set of contexts, each counted once. They saturate. A figure that the schema cannot give is 0.
struct Totals {
  std::array<std::uint64_t, kMetrics.size()> values{};
  std::uint32_t contexts = 0;
  std::uint32_t cold_contexts = 0;

  [[gnu::always_inline]] Totals& operator+=(const Totals& other) {
    for (std::size_t row = 0; row < values.size(); ++row) values[row] = SaturatingAdd(values[row], other.values[row]);
    contexts += other.contexts;
    cold_contexts += other.cold_contexts;
    return *this;
  }

  // Takes away a part. The result means nothing if the whole has saturated.
  [[gnu::always_inline]] Totals& operator-=(const Totals& part) {
    for (std::size_t row = 0; row < values.size(); ++row) values[row] -= part.values[row];
    contexts -= part.contexts;
    cold_contexts -= part.cold_contexts;
    return *this;
  }

  // Adds `whole` less `part`. The result means nothing if `whole` has saturated.
  [[gnu::always_inline]] void AddDifference(const Totals& whole, const Totals& part) {
    for (std::size_t row = 0; row < values.size(); ++row) {
      values[row] = SaturatingAdd(values[row], whole.values[row] - part.values[row]);
    }
    contexts += whole.contexts - part.contexts;
    cold_contexts += whole.cold_contexts - part.cold_contexts;
  }

  bool has_saturated() const { return std::ranges::count(values, UINT64_MAX) != 0; }

  std::uint64_t operator[](Metric metric) const { return values[static_cast<std::size_t>(metric)]; }
  std::uint64_t& operator[](Metric metric) { return values[static_cast<std::size_t>(metric)]; }

  friend bool operator==(const Totals&, const Totals&) = default;
};

enum class Scope { kSelf, kTotal };

// The totals at one function, line or file.
struct SelfAndTotal {
  Totals self;   // The contexts whose first visible frame is there.
  Totals total;  // Those with any frame there, once each even under recursion.
  // At a line: one of its allocations is cold for only some callers, so the compiler has to clone those to hint it.
  bool contexts_disagree = false;

  const Totals& operator[](Scope scope) const { return scope == Scope::kSelf ? self : total; }
};

// Classifies and measures the contexts of one schema under one set of thresholds.
class Classifier {
 public:
  Classifier(const Schema& schema, const Thresholds& thresholds)
      : can_classify_(schema.CanClassify()), thresholds_(thresholds) {}

  AllocType TypeOf(const Observation& observation) const {
    return can_classify_ ? thresholds_.Classify(observation.temperature) : AllocType::kNotCold;
  }

  AllocType TypeOf(std::span<const Observation> context) const {
    if (context.size() == 1) [[likely]] {
      return TypeOf(context[0]);
    }
    std::size_t cold = 0;
    std::size_t hot = 0;
    for (const Observation& observation : context) {
      cold += TypeOf(observation) == AllocType::kCold ? 1 : 0;
      hot += TypeOf(observation) == AllocType::kHot ? 1 : 0;
    }
    return cold == context.size()  ? AllocType::kCold
           : cold > 0              ? AllocType::kMixed
           : hot == context.size() ? AllocType::kHot
                                   : AllocType::kNotCold;
  }

  // Adds one context. `counters` has one for each observation, or is null. Totals are added in place and never
  // copied: g++ copies through memory, and reading that back stalls the processor.
  [[gnu::always_inline]] void AddTo(Totals& sum, std::span<const Observation> context,
                                    const HeapCounters* counters) const {
    bool is_cold = true;
    // Here the compiler drops the metrics that only a recording has.
    if (context.size() == 1 && counters == nullptr) [[likely]] {
      is_cold = Add(sum, context[0], nullptr, kRows) == AllocType::kCold;
    } else {
      for (const Observation& observation : context) {
        is_cold &= Add(sum, observation, counters, kRows) == AllocType::kCold;
        counters += counters != nullptr ? 1 : 0;
      }
    }
    ++sum.contexts;
    sum.cold_contexts += is_cold ? 1 : 0;
  }

 private:
  static constexpr auto kRows = std::make_index_sequence<kMetrics.size()>();

  // With the rows as constants, their measures are inlined.
  template <std::size_t... kRow>
  [[gnu::always_inline]] AllocType Add(Totals& sum, const Observation& observation, const HeapCounters* counters,
                                       std::index_sequence<kRow...> /*rows*/) const {
    const Measured seen{observation, counters, TypeOf(observation), thresholds_};
    ((sum.values[kRow] = SaturatingAdd(sum.values[kRow], kMeasure<kRow>(seen))), ...);
    return seen.type;
  }

  template <std::size_t kRow>
  static constexpr auto kMeasure = kMetrics[kRow].measure;

  bool can_classify_;
  Thresholds thresholds_;
};

}  // namespace memprofd
