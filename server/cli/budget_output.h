#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/compare/budget.h"

// The output of `memprofd budget`. Names can neither steer a terminal nor become markup.
namespace memprofd {

struct BudgetReport {
  std::string base;  // Empty for none.
  std::string profile;
  bool is_normalized = false;
  std::vector<std::string> warnings;
  std::vector<BudgetResult> results;

  std::size_t exceeded() const { return std::ranges::count_if(results, &BudgetResult::is_exceeded); }
};

std::string BudgetText(const BudgetReport& report);
// In GitHub's and GitLab's dialect, for a pull request. It stays under GitHub's limit for a step's summary.
std::string BudgetMarkdown(const BudgetReport& report);
// docs/budgets.md has its members.
std::string BudgetJson(const BudgetReport& report);

}  // namespace memprofd
