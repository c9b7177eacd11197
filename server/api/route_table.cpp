#include <algorithm>
#include <vector>

#include "server/api/route.h"

namespace memprofd {
namespace {

using Parameters = std::vector<Parameter>;

Parameters operator+(Parameters list, const Parameters& more) {
  list.insert(list.end(), more.begin(), more.end());
  return list;
}

Parameters operator+(Parameters list, Parameter one) {
  list.push_back(one);
  return list;
}

std::vector<Route> MakeRoutes() {
  using enum Parameter::Kind;
  using P = Parameter;
  const Parameter revision{"revision", kHttpOnly};
  const Parameter sort{"sort", kMetric};
  const Parameter metric{"metric", kMetric};
  const Parameters profile = {{"profile"}, revision};
  const Parameters page = {{"limit"}, {"offset"}};
  const Parameters thresholds = {{"cold_density"}, {"cold_lifetime", kSeconds}, {"hot_density"}};
  const Parameters filters = thresholds + Parameters{{"temporary_lifetime", kSeconds},
                                                     {"type"},
                                                     {"focus", kPatterns},
                                                     {"ignore", kPatterns},
                                                     {"hide", kPatterns},
                                                     {"data_type"},
                                                     {"system"},
                                                     {"min_lifetime", kSeconds},
                                                     {"max_lifetime", kSeconds},
                                                     {"min_size", kBytes},
                                                     {"max_size", kBytes},
                                                     {"min_density"},
                                                     {"max_density"}};
  const Parameters question = profile + filters;
  const Parameters ranking = {{"by"}, {"scope"}, sort};
  const Parameters stacks = {{"frames"}, {"hints", kSwitch}};
  const Parameters place = {{"function"}, {"line_offset"}, {"file"}, {"line"}, {"scope"}};
  const Parameters graph = {{"format"}, metric, {"max_nodes"}, {"invert", kSwitch}, {"zoom"}, {"search"}};
  const Parameters base = {{"base", kHttpOnly}, {"base_revision", kHttpOnly}, {"base_scale"}, {"normalize", kSwitch}};
  const Parameters series = {{"profiles"}, {"order"}, {"last"}};
  const Parameters json = {{"pretty", kHttpOnly}};
  return {
      {"/record/{function}", profile + page + thresholds + P{"sort"} + P{"frames"} + json, Route::kLookup,
       AnswerRecord},
      {"/records", profile + page + P{"q"} + P{"sort"} + json, Route::kLookup, AnswerRecords},
      {"/data-access", profile + page + json, Route::kLookup, AnswerDataAccess},
      {"/summary", question + json, Route::kScan, AnswerSummary},
      {"/distribution", question + metric + P{"by"} + json, Route::kScan, AnswerDistribution},
      {"/symbols", question + page + sort + json, Route::kScan, AnswerSymbols},
      {"/top", question + page + ranking + json, Route::kScan, AnswerTop},
      {"/timeline", question + page + P{"by"} + json, Route::kScan, AnswerTimeline},
      {"/layout", question + json, Route::kScan, AnswerLayout},
      {"/findings", question + page + json, Route::kScan, AnswerFindings},
      {.pattern = "/hints",
       .parameters = question + page + P{"by"} + P{"outcome"} + json,
       .kind = Route::kScan,
       .answer = AnswerHints,
       .suits_made_up_counters = true},
      {"/diff", question + page + base + ranking + json, Route::kScan, AnswerDiff},
      {"/function/{function}", question + page + sort + json, Route::kScan, AnswerFunction},
      {"/contexts", question + page + place + sort + stacks + json, Route::kScan, AnswerContexts},
      {"/context/{id}", question + page + stacks + json, Route::kScan, AnswerContext},
      {"/source", question + page + P{"file"} + P{"text", kSwitch} + json, Route::kScan, AnswerSource},
      {"/flame", question + base + graph + json, Route::kScan, AnswerFlame},
      {"/trend", filters + revision + page + series + ranking + metric + json, Route::kSeries, AnswerTrend},
      // pprof adds `seconds` to the address that it is given.
      {"/export/pprof", question + P{"seconds"}, Route::kExport, AnswerPprof},
      {"/export/folded", question + metric, Route::kExport, AnswerFolded},
      {"/export/contexts", question + series, Route::kExport, AnswerContextRows},
      {"/export/jsonl", profile + thresholds, Route::kExport, AnswerJsonLines},
      {"/export/yaml", profile, Route::kExport, AnswerYaml},
      {"/profiles", page + json, Route::kStatus, AnswerProfiles},
      {"/metrics", {}, Route::kStatus, AnswerMetrics},
      {"/healthz", json, Route::kAtOnce, AnswerHealth, true},
      {"/readyz", json, Route::kStatus, AnswerReadiness, true},
      {"/openapi.json", json, Route::kStatus, AnswerOpenApi},
      // The page keeps its state in the query. It holds no profile data, and has to load to ask for the token.
      {.pattern = "/",
       .kind = Route::kStatus,
       .answer = AnswerExplorerPage,
       .is_public = true,
       .ignores_parameters = true},
      {"/ui/{file}", {}, Route::kStatus, AnswerExplorerFile, true},
  };
}

}  // namespace

const Parameter* Route::Find(std::string_view parameter) const {
  const auto found = std::ranges::find(parameters, parameter, &Parameter::name);
  return found != parameters.end() ? &*found : nullptr;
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
