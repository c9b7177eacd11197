#include "server/cli/commands.h"

#include <nlohmann/json.hpp>

#include "server/cli/budget_check.h"
#include "server/cli/budget_tables.h"

namespace memprofd {

int RunBudget(const BudgetOptions& options, Settings settings) {
  constexpr int kExceededStatus = 3;
  const Sides sides = ServeSides(options.comparison.base, settings);
  const std::vector<config::Budget> budgets = config::ReadBudgetFile(options.file);
  LocalApi api(std::move(settings));
  const nlohmann::json document = CheckBudgets(budgets, api, sides, options.comparison);
  if (options.format == "json") {
    WriteOut(document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
  } else {
    WriteOut(options.format == "markdown" ? BudgetMarkdown(document) : BudgetText(document));
  }
  return document["exceeded"] == 0 ? 0 : kExceededStatus;
}

}  // namespace memprofd
