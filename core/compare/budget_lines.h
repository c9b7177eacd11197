#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/compare/budget.h"
#include "core/compare/place_map.h"
#include "core/query/selection.h"

namespace memprofd {

// Names the lines that allocate in a budget's contexts. Making it matches the lines of the two profiles, once for all
// budgets, so that a budget then costs only as much as its own contexts.
class BudgetLines {
 public:
  // `base` may be null. Both have to outlive it.
  BudgetLines(const Question* base, const Question& current);
  BudgetLines(const BudgetLines&) = delete;
  BudgetLines& operator=(const BudgetLines&) = delete;

  // Each gives at most BudgetResult::kMaxLines.
  std::vector<BudgetLine> Largest(std::span<const ContextIndex> current, Metric metric) const;
  std::vector<BudgetLine> ThatGrew(std::span<const ContextIndex> base, std::span<const ContextIndex> current,
                                   Metric metric, Scale base_scale) const;

 private:
  const Selection alone_;  // Of the current profile.
  // With a base. Paired questions hide the same functions on both sides.
  std::optional<Question> base_question_;
  std::optional<Question> current_question_;
  std::optional<Selection> base_;
  std::optional<Selection> current_;
  PlaceMap map_;
};

}  // namespace memprofd
