#include "server/cli/commands.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include "server/cli/tables.h"

namespace memprofd {
namespace {

// A file in the target's place means that the arguments are swapped, or that the target was left out.
void RequireTargetThenProfile(const std::string& target, bool is_route, const Settings& settings) {
  if (!is_route && FileStamp::Of(target)) {
    Fail(ErrorCode::kBadRequest, "the request comes before the profile, as in 'memprofd get /summary {}'", target);
  }
  if (settings.profiles.empty()) {
    Fail(ErrorCode::kBadRequest, "no profile is named; try 'memprofd get /summary app.memprofdata'");
  }
}

}  // namespace

void RunGet(const std::string& target, const Settings& settings) {
  const std::string absolute = target.starts_with('/') ? target : "/" + target;
  const Route* const route = MatchRoute(absolute);
  RequireTargetThenProfile(target, route != nullptr, settings);
  LocalApi api(settings, {.on_warning = [](const std::string& warning) { spdlog::warn("{}", warning); }});
  // Otherwise every profile with symbols would be listed as `loading`.
  if (route != nullptr && (route->pattern == "/profiles" || route->pattern == "/readyz")) api.LoadNames();
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
  if (is_terminal && route != nullptr && (route->answer == AnswerTop || route->answer == AnswerDiff) &&
      !Target(absolute).Flag("pretty")) {
    const auto write = route->answer == AnswerTop ? TopTable : DiffTable;
    return WriteOut(api.Run(Target(absolute), [&](Call& call) { return write(call, {}); }));
  }
  const http::Response response = api.Respond(absolute);
  const std::string& body = response.content->bytes;
  if (response.error) {
    if (!is_terminal || !response.error->candidates().empty()) WriteOut(body);
    throw Error(*response.error);
  }
  if (response.stream) {
    if (is_terminal && response.route == "/export/pprof") {
      Fail(ErrorCode::kBadRequest, "a pprof profile is not text; send it to a file, as in > heap.pb.gz");
    }
    response.stream(WriteOut);
  }
  api.RequireSymbolsLoaded();
  WriteOut(body);
}

}  // namespace memprofd
