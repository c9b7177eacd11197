#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

// The document of CheckBudgets as people read it. Names can neither steer a terminal nor become markup.
namespace memprofd {

std::string BudgetText(const nlohmann::json& document);
// In GitHub's and GitLab's dialect, for a pull request.
std::string BudgetMarkdown(const nlohmann::json& document);

}  // namespace memprofd
