#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "config/load.h"
#include "config/toml_file.h"
#include "config/values.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace memprofd::config {
namespace {

constexpr std::size_t kMaxBudgets = 1000;

AllowedGrowth ParseGrowth(std::string_view text, Metric metric) {
  constexpr double kMaxPercent = 1e6;
  text = Trimmed(text);
  try {
    if (!text.ends_with('%')) return {false, ParseAmount(text, TraitsOf(metric).unit)};
    const double percent = ParseNumber(text.substr(0, text.size() - 1));
    if (percent <= kMaxPercent) {
      return {true, static_cast<std::uint64_t>(std::llround(percent / 100 * AllowedGrowth::kWhole))};
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the message below names both forms.
  }
  Fail(ErrorCode::kBadRequest, R"('{}' is neither a share such as "2.5%" nor an amount such as {})", text,
       TraitsOf(metric).unit == Unit::kCount ? "1000" : R"("1MiB")");
}

void Select(Budget& budget, Budget::Selector selector, const std::string& subject) {
  if (budget.selector != Budget::kWhole) {
    Fail(ErrorCode::kBadRequest, "this budget already has {}; give one of function, file, focus and data_type",
         NameOf(budget.selector));
  }
  if (Trimmed(subject).empty()) Fail(ErrorCode::kBadRequest, "it is empty; leave it out for the whole profile");
  budget.selector = selector;
  // A space can be part of a pattern.
  budget.subject = selector == Budget::kFocus ? subject : Trimmed(subject);
}

struct BudgetKey {
  std::string_view name;
  void (*assign)(Budget&, const std::string& value);
};

// They are applied in this order, as a limit's unit follows from the metric.
constexpr std::array<BudgetKey, 9> kBudgetKeys{{
    {"name", [](Budget& budget, const std::string& value) { budget.name = Trimmed(value); }},
    {"function", [](Budget& budget, const std::string& value) { Select(budget, Budget::kFunction, value); }},
    {"file", [](Budget& budget, const std::string& value) { Select(budget, Budget::kFile, value); }},
    {"focus", [](Budget& budget, const std::string& value) { Select(budget, Budget::kFocus, value); }},
    {"data_type", [](Budget& budget, const std::string& value) { Select(budget, Budget::kDataType, value); }},
    {"scope",
     [](Budget& budget, const std::string& value) {
       budget.is_self = ParseChoice(value, std::array<std::string_view, 2>{"total", "self"}) == 1;
       if (budget.is_self && budget.selector != Budget::kFunction && budget.selector != Budget::kFile) {
         Fail(ErrorCode::kBadRequest, "'self' needs a function or a file");
       }
     }},
    {"metric", [](Budget& budget, const std::string& value) { budget.metric = ParseMetric(value); }},
    {"max",
     [](Budget& budget, const std::string& value) { budget.max = ParseAmount(value, TraitsOf(budget.metric).unit); }},
    {"max_growth",
     [](Budget& budget, const std::string& value) { budget.max_growth = ParseGrowth(value, budget.metric); }},
}};

Budget ReadBudget(const std::string& path, const toml::table& table) {
  std::map<const BudgetKey*, const toml::node*> given;
  for (const auto& [key, node] : table) {
    const std::string name = KeyName(key);
    const BudgetKey* const nearest = std::ranges::min_element(
        kBudgetKeys, {}, [&](const BudgetKey& known) { return EditDistance(name, known.name); });
    const std::string place = PlaceIn(path, key.source());
    if (nearest->name != name) {
      Fail(ErrorCode::kBadRequest, "{}: unknown key '{}'; the nearest is '{}'", place, name, nearest->name);
    }
    if (!given.emplace(nearest, &node).second) Fail(ErrorCode::kBadRequest, "{}: {} is given twice", place, name);
  }
  Budget budget{.origin = PlaceIn(path, table.source())};
  for (const auto& [key, node] : given) {
    try {
      key->assign(budget, ScalarText(*node));
    } catch (const Error& error) {
      throw error.About(key->name).About(PlaceIn(path, node->source()));
    }
  }
  if (!budget.max && !budget.max_growth) {
    Fail(ErrorCode::kBadRequest, "{}: this budget has no limit; give it max, max_growth or both", budget.origin);
  }
  return budget;
}

}  // namespace

std::vector<Budget> ReadBudgetFile(const std::string& path) {
  const toml::table file = ReadToml(path, "budget file", R"(max = "64MiB")");
  std::vector<Budget> budgets;
  for (const auto& [key, node] : file) {
    if (key != "budget" || !(node.is_table() || node.is_array_of_tables())) {
      Fail(ErrorCode::kBadRequest, "{}: '{}' is not in a budget; start each with the line [[budget]]",
           PlaceIn(path, key.source()), key.str());
    }
    if (node.is_table()) {
      budgets.push_back(ReadBudget(path, *node.as_table()));
    } else {
      for (const toml::node& each : *node.as_array()) budgets.push_back(ReadBudget(path, *each.as_table()));
    }
  }
  if (budgets.empty()) Fail(ErrorCode::kBadRequest, "{} has no budget; start each with the line [[budget]]", path);
  if (budgets.size() > kMaxBudgets) {
    Fail(ErrorCode::kTooLarge, "{} has {} budgets, and the limit is {}; split it", path, budgets.size(), kMaxBudgets);
  }
  return budgets;
}

}  // namespace memprofd::config
