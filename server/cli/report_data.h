#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>

#include "server/cli/local_api.h"

namespace memprofd {

// Offers what the report's page draws, with less detail each time, until `take` accepts it. False if it never does.
// server/ui/report/report_types.js describes the data.
bool OfferReportData(LocalApi& api, const Sides& sides, const BaseOptions& options, bool has_source,
                     const std::function<bool(const nlohmann::json&)>& take);

}  // namespace memprofd
