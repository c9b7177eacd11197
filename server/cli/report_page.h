#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "server/cli/local_api.h"

namespace memprofd {

// One HTML file with the data, the page of server/ui/report, and the explorer's files that this page uses.
std::string ReportPage(LocalApi& api, const nlohmann::json& data);

}  // namespace memprofd
