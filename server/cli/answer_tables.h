#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

// Answers as people read them. Names from the profile cannot steer a terminal.
namespace memprofd {

std::string SummaryTable(const nlohmann::json& answer);
// For /top and /diff.
std::string RankingTable(const nlohmann::json& answer);
// What limits the claim of an empty table, if the answer has been given the member `is_filtered`.
std::string_view FilterClause(const nlohmann::json& answer);
// For /trend with `by`.
std::string TrendTable(const nlohmann::json& answer);
std::string HintsTable(const nlohmann::json& answer);
std::string FindingsTable(const nlohmann::json& answer);

}  // namespace memprofd
