#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

// Answers as people read them. Names from the profile cannot steer a terminal.
namespace memprofd {

std::string SummaryTable(const nlohmann::json& answer);
// For /top and /diff.
std::string RankingTable(const nlohmann::json& answer);
// These two word an empty table by the members `is_first_page` and `is_filtered`. The first is for /trend with `by`.
std::string TrendTable(const nlohmann::json& answer);
std::string HintsTable(const nlohmann::json& answer);
std::string FindingsTable(const nlohmann::json& answer);

}  // namespace memprofd
