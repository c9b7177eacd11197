#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "core/query/scale.h"
#include "server/api/call.h"

namespace memprofd {

struct ReportPlan {
  std::string base_title;
  std::string title;
  std::optional<Scale> base_scale;  // `nullopt` scales the base to the same total in each metric.
};

struct Report {
  std::string html;
  bool misses_all_code = false;  // It would show source, but no source root holds any of its files.
};

// The call has opened its profile, and the base if there is one. Throws kTooLarge if no report fits in 5 MB.
Report MakeReport(Call& call, const ReportPlan& plan);

// One HTML file with the data, the page of server/ui/report, and the explorer's files that this page uses.
std::string ReportPage(const nlohmann::json& data);

// What a reader who sees no log has to know of the call's open profiles. Call it before the call asks a question.
std::vector<std::string> CaveatsOf(const Call& call);

}  // namespace memprofd
