#include "server/cli/commands.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "server/api/api.h"
#include "server/cli/ranking_table.h"
#include "server/cli/terminal_progress.h"

namespace memprofd {
namespace {

void WriteOut(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
    throw Error::System("write to", "standard output", errno);
  }
}

// The daemon goes on without names; one answer without them would pass for the right one.
void RequireSymbolsLoaded(const Catalog& catalog) {
  for (const ProfileStatus& status : catalog.ListInUse()) {
    if (status.generation == nullptr) continue;
    if (const std::optional<Error> error = status.generation->symbols_error()) throw Error(*error);
  }
}

// A file in the target's place means that the arguments are swapped, or that the target was left out.
void RequireTargetThenProfile(const std::string& target, bool is_route, const Settings& settings) {
  if (!is_route && FileStamp::Of(target)) {
    Fail(ErrorCode::kBadRequest, "the request comes before the profile, as in 'memprofd get /summary {}'", target);
  }
  if (settings.profiles.empty()) {
    Fail(ErrorCode::kBadRequest, "no profile is named; try 'memprofd get /summary app.memprofdata'");
  }
}

// Does what the daemon's watcher would, or every profile with symbols would stay `loading`.
void LoadAllNames(const Catalog& catalog) {
  for (const ProfileStatus& status : catalog.ListInUse()) {
    if (status.generation != nullptr) status.generation->AwaitNames();
  }
}

}  // namespace

void RunGet(const std::string& target, const Settings& settings) {
  const std::string absolute = target.starts_with('/') ? target : "/" + target;
  const Route* const route = MatchRoute(absolute);
  RequireTargetThenProfile(target, route != nullptr, settings);
  Catalog catalog(settings, TerminalProgress());
  if (route != nullptr && (route->pattern == "/profiles" || route->pattern == "/readyz")) LoadAllNames(catalog);
  Api api(catalog, settings, {.on_warning = [](const std::string& warning) { spdlog::warn("{}", warning); }});
  const http::Response response = api.Ask(absolute);
  const std::string& body = response.content->bytes;
  const bool is_terminal = isatty(STDOUT_FILENO) != 0;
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
  RequireSymbolsLoaded(catalog);
  WriteOut(is_terminal && (response.route == "/top" || response.route == "/diff") ? RankingTable(body) : body);
}

}  // namespace memprofd
