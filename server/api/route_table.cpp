#include <algorithm>
#include <vector>

#include "core/base/text.h"
#include "server/api/route.h"

namespace memprofd {
namespace {

std::vector<Route> MakeRoutes() {
  const std::string profile = "profile revision ";
  const std::string page = "limit offset ";
  const std::string thresholds = "cold_density cold_lifetime hot_density ";
  const std::string lens = thresholds + "temporary_lifetime type focus ignore hide system " +
                           "min_lifetime max_lifetime min_size max_size min_density max_density ";
  const std::string question = profile + lens;
  const std::string base = "base base_revision base_scale normalize ";
  const std::string series = "profiles order last ";
  return {
      {"/record/{function}", profile + page + thresholds + "sort frames", Route::kLookup, AnswerRecord},
      {"/records", profile + page + "q sort", Route::kLookup, AnswerRecords},
      {"/data-access", profile + page, Route::kLookup, AnswerDataAccess},
      {"/summary", question, Route::kScan, AnswerSummary},
      {"/distribution", question + "metric", Route::kScan, AnswerDistribution},
      {"/symbols", question + page + "sort", Route::kScan, AnswerSymbols},
      {"/top", question + page + "by scope sort", Route::kScan, AnswerTop},
      {"/findings", question + page, Route::kScan, AnswerFindings},
      {.pattern = "/hints",
       .parameters = question + page + "by",
       .kind = Route::kScan,
       .answer = AnswerHints,
       .suits_made_up_counters = true},
      {"/diff", question + page + base + "by scope sort", Route::kScan, AnswerDiff},
      {"/function/{function}", question + page + "sort", Route::kScan, AnswerFunction},
      {"/contexts", question + page + "function line_offset file line scope sort frames hints", Route::kScan,
       AnswerContexts},
      {"/context/{id}", question + page + "frames hints", Route::kScan, AnswerContext},
      {"/source", question + page + "file text", Route::kScan, AnswerSource},
      {"/flame", question + base + "format metric max_nodes invert zoom search", Route::kScan, AnswerFlame},
      {"/trend", "revision " + lens + page + series + "by scope metric sort", Route::kSeries, AnswerTrend},
      // pprof adds `seconds` to the address that it is given.
      {"/export/pprof", question + "seconds", Route::kExport, AnswerPprof},
      {"/export/folded", question + "metric", Route::kExport, AnswerFolded},
      {"/export/contexts", question + series, Route::kExport, AnswerContextRows},
      {"/export/jsonl", profile + thresholds, Route::kExport, AnswerJsonLines},
      {"/export/yaml", profile, Route::kExport, AnswerYaml},
      {"/profiles", page, Route::kStatus, AnswerProfiles},
      {"/metrics", "", Route::kStatus, AnswerMetrics},
      {"/healthz", "", Route::kAtOnce, AnswerHealth, true},
      {"/readyz", "", Route::kStatus, AnswerReadiness, true},
      {"/openapi.json", "", Route::kStatus, AnswerOpenApi},
      // The page keeps its state in the query. It holds no profile data, and has to load to ask for the token.
      {"/", std::string(kAnyParameters), Route::kStatus, AnswerExplorerPage, true},
      {"/ui/{file}", "", Route::kStatus, AnswerExplorerFile, true},
  };
}

}  // namespace

bool Route::Takes(std::string_view parameter) const {
  return std::ranges::count(SplitWords(parameters, ' '), parameter) != 0;
}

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
