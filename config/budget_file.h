#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/metric.h"

namespace memprofd::config {

// How much more than the base is allowed.
struct AllowedGrowth {
  static constexpr std::uint64_t kWhole = 100'000'000;

  bool is_share = false;
  std::uint64_t value = 0;  // In the metric's unit, or in parts of kWhole, so that "0.7%" is exact.
};

// One [[budget]]. It has at least one of the two limits.
struct Budget {
  std::string origin;  // "PATH:LINE".
  std::string name;
  std::string selector;  // "function", "file" or "focus", as the routes call them; empty for the whole profile.
  std::string subject;   // The selector's value.
  bool is_self = false;
  Metric metric = Metric::kTotalSize;
  std::optional<std::uint64_t> max;
  std::optional<AllowedGrowth> max_growth;
};

// One or more, in the file's order. Throws as ApplyConfigFile does.
std::vector<Budget> ReadBudgetFile(const std::string& path);

}  // namespace memprofd::config
