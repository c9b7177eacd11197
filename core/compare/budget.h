#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/query/scale.h"
#include "core/query/top.h"

namespace memprofd {

// How much more than the base is allowed.
struct AllowedGrowth {
  static constexpr std::uint64_t kWhole = 100'000'000;

  bool is_share = false;
  std::uint64_t value = 0;  // In the metric's unit, or in parts of kWhole, so that "0.7%" is exact.
};

// A limit on one metric of a part of a profile. It has at least one of `max` and `max_growth`.
struct Budget {
  enum Selector { kWhole, kFunction, kFile, kFocus, kDataType };

  std::string origin;  // "PATH:LINE".
  std::string name;
  Selector selector = kWhole;
  std::string subject;  // The function, file or expression.
  bool is_self = false;
  Metric metric = Metric::kTotalSize;
  std::optional<std::uint64_t> max;
  std::optional<AllowedGrowth> max_growth;
};

constexpr std::string_view NameOf(Budget::Selector selector) {
  return std::array<std::string_view, 5>{"", "function", "file", "focus", "data_type"}[selector];
}

// A line that allocates within an exceeded budget.
struct BudgetLine {
  Place place;
  const FunctionSymbol* symbol = nullptr;
  std::uint64_t value = 0;
  std::optional<std::uint64_t> growth;  // Absent if it is listed for its size.
  bool is_unsure = false;               // Whether it is the line of the base that it was compared with.
};

struct BudgetResult {
  static constexpr std::size_t kMaxLines = 5;

  struct Base {
    std::uint64_t value = 0;  // After scaling.
    Scale scale;
    bool has_subject = false;
  };

  Budget budget;
  std::uint64_t value = 0;
  std::optional<Base> base;
  std::optional<std::uint64_t> growth_limit;  // The most that `max_growth` allows `value` to be.
  bool cannot_grow = false;                   // It covers everything on both sides, and those are scaled to be equal.
  bool is_estimate = false;                   // Whether either side is no recording, and the metric is byte-seconds.
  std::vector<BudgetLine> lines;              // Those that grew most, or else the largest.

  bool exceeds_max() const { return budget.max && value > *budget.max; }
  bool exceeds_growth() const { return growth_limit && value > *growth_limit; }
  bool is_exceeded() const { return exceeds_max() || exceeds_growth(); }
};

struct BudgetProfile {
  std::string name;
  Question question;  // Its filter may hide frames, but selects no contexts.
  // From a name or a GUID as a user wrote it. Throws kNotFound or kAmbiguous.
  std::function<Guid(const std::string&)> find_function;
  // The same among all functions of the program, allocating or not. It may be empty.
  std::function<Guid(const std::string&)> find_in_binary;
};

// `base` may be null. Without a `base_scale`, it is scaled to the same total in each budget's metric.
// A budget that cannot be measured, or that matches nothing, throws with its origin.
std::vector<BudgetResult> CheckBudgets(std::span<const Budget> budgets, const BudgetProfile* base,
                                       const BudgetProfile& current, std::optional<Scale> base_scale);

}  // namespace memprofd
