#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>

#include "config/budget_file.h"
#include "server/cli/local_api.h"

namespace memprofd {

// Measures each budget, and gives the document of `budget --format json`; docs/budgets.md has its members.
// A budget that cannot be measured, or that matches nothing, throws with its place in the file.
nlohmann::json CheckBudgets(std::span<const config::Budget> budgets, LocalApi& api, const Sides& sides,
                            const BaseOptions& options);

}  // namespace memprofd
