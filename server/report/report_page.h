#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace memprofd {

// One HTML file with the data, the page of server/ui/report, and the explorer's files that this page uses.
std::string ReportPage(const nlohmann::json& data);

}  // namespace memprofd
