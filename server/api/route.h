#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/sink.h"
#include "server/api/call.h"
#include "server/http/message.h"

namespace memprofd {

struct Answer {
  std::string body;
  std::string_view type = "application/json";  // A literal.
  http::Headers headers;
  // Writes the body in place of `body`, later. The call lives until then.
  std::function<void(const Sink&)> stream;
  // False if it depends on more than its profiles, so that it may be neither cached nor shared.
  bool is_reusable = true;
};

// Checks the parameters first, so that a mistake opens nothing and waits for nothing.
using Handler = Answer(Call&);

struct Route {
  // Each kind has its own limit on the requests under way, so that a flood of one leaves the others room.
  enum Kind {
    kAtOnce,  // Answered on the I/O thread.
    kStatus,  // Waits for nothing, and has no limit.
    kLookup,  // This and the next are cached, and identical requests share one answer.
    kScan,
    kSeries,  // Its answer is not cached; what it reads of each profile is.
    kExport,
  };

  std::string_view pattern;  // A placeholder can only be its end, and takes the rest of the path.
  std::vector<Parameter> parameters;
  Kind kind;
  Handler* answer;
  bool is_public = false;  // Served without the bearer token.
  // Whether its answer holds for a profile from `merge --for-compiler`, whose counters are made up.
  bool suits_made_up_counters = false;
  bool ignores_parameters = false;

  // Null if it does not take the parameter.
  const Parameter* Find(std::string_view parameter) const;
};

std::span<const Route> Routes();
// Null if no route has the target's path. Does not allocate.
const Route* MatchRoute(std::string_view target);

// A file of server/ui, by its path there. Throws kNotFound.
std::string_view ExplorerFile(std::string_view name);

// What the file stores, in record_routes.cpp.
Handler AnswerRecord, AnswerRecords, AnswerDataAccess;
// Questions about a whole profile, in question_routes.cpp and source_route.cpp.
Handler AnswerSummary, AnswerDistribution, AnswerSymbols, AnswerTop, AnswerFindings, AnswerHints, AnswerFunction,
    AnswerContexts, AnswerContext, AnswerSource, AnswerTimeline, AnswerLayout;
// Those that may compare with a base, in comparison_routes.cpp.
Handler AnswerDiff, AnswerFlame;
// In trend_route.cpp.
Handler AnswerTrend;
// Streams, in export_routes.cpp.
Handler AnswerPprof, AnswerFolded, AnswerJsonLines, AnswerYaml, AnswerContextRows;
// The daemon itself, in daemon_routes.cpp and metrics_route.cpp. These open no profile and build no index.
Handler AnswerProfiles, AnswerHealth, AnswerReadiness, AnswerOpenApi, AnswerMetrics;
// The files of server/ui, which are embedded in the program, in explorer_routes.cpp.
Handler AnswerExplorerPage, AnswerExplorerFile;

}  // namespace memprofd
