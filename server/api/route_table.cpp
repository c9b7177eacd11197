#include <vector>

#include "server/api/daemon_routes.h"
#include "server/api/explorer_routes.h"
#include "server/api/export_routes.h"
#include "server/api/metrics_route.h"
#include "server/api/question_routes.h"
#include "server/api/record_routes.h"

namespace memprofd {
namespace {

std::vector<Route> MakeRoutes() {
  const std::string profile = "profile revision ";
  const std::string page = "limit offset ";
  const std::string thresholds = "cold_density cold_lifetime hot_density ";
  const std::string question = profile + thresholds + "type focus ignore hide system ";
  const std::string base = "base base_revision ";
  return {
      {"/record/{function}", profile + page + thresholds + "sort frames", Work::kLookup, PlanRecord},
      {"/records", profile + page + "q", Work::kLookup, PlanRecords},
      {"/data-access", profile + page, Work::kLookup, PlanDataAccess},
      {"/summary", question, Work::kScan, PlanSummary},
      {"/distribution", question, Work::kScan, PlanDistribution},
      {"/symbols", profile + page + thresholds, Work::kScan, PlanSymbols},
      {"/top", question + page + "by scope sort", Work::kScan, PlanTop},
      {"/diff", question + page + base + "by scope sort", Work::kScan, PlanDiff},
      {"/function/{function}", question + page + "sort", Work::kScan, PlanFunction},
      {"/contexts", question + page + "function line_offset file line sort frames", Work::kScan, PlanContexts},
      {"/context/{id}", question + page + "frames", Work::kScan, PlanContext},
      {"/source", question + page + "file", Work::kScan, PlanSource},
      {"/flame", question + base + "format metric max_nodes invert zoom", Work::kScan, PlanFlame},
      // pprof adds `seconds` to the address that it is given.
      {"/export/pprof", question + "seconds", Work::kScan, PlanPprofExport},
      {"/export/folded", question + "metric", Work::kScan, PlanFoldedExport},
      {"/export/jsonl", profile + thresholds, Work::kLookup, PlanJsonLinesExport},
      {"/export/yaml", profile, Work::kLookup, PlanYamlExport},
      {"/profiles", page, Work::kStatus, PlanProfiles},
      {"/metrics", "", Work::kStatus, PlanMetrics},
      {"/healthz", "", Work::kAtOnce, PlanHealth, true},
      {"/readyz", "", Work::kAtOnce, PlanReadiness, true},
      {"/openapi.json", "", Work::kAtOnce, PlanOpenApi},
      // The page keeps its state in the query. It holds no profile data, and has to load to ask for the token.
      {"/", std::string(kAnyParameters), Work::kAtOnce, PlanExplorerPage, true},
      {"/ui/{file}", "", Work::kAtOnce, PlanExplorerFile, true},
  };
}

}  // namespace

std::span<const Route> Routes() {
  static const std::vector<Route> routes = MakeRoutes();
  return routes;
}

const Route* MatchRoute(std::string_view target) {
  const std::string_view path = target.substr(0, target.find('?'));
  for (const Route& route : Routes()) {
    const bool has_placeholder = route.pattern.ends_with('}');
    if (has_placeholder ? path.starts_with(route.pattern.substr(0, route.pattern.find('{'))) : path == route.pattern) {
      return &route;
    }
  }
  return nullptr;
}

}  // namespace memprofd
