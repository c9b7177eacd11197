#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>

#include "server/cli/local_api.h"

namespace memprofd {

// How much a report holds for each metric.
struct ReportDetail {
  std::size_t flame_nodes;
  std::size_t rows;
  bool has_source;
};

// What the report's page draws; server/report/report_types.js describes it.
nlohmann::json ReportData(LocalApi& api, const Sides& sides, const BaseOptions& options, const ReportDetail& detail);

}  // namespace memprofd
