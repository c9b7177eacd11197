#include "server/cli/commands.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "config/values.h"
#include "server/api/api.h"
#include "server/cli/answer_tables.h"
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

void LogWarning(const std::string& warning) { spdlog::warn("{}", warning); }

void WarnOfMissingNames(const Catalog& catalog) {
  for (const ProfileStatus& status : catalog.ListInUse()) {
    if (status.generation == nullptr || status.generation->AwaitNames() != nullptr) continue;
    spdlog::warn("profile '{}' has only GUIDs; give the profiled program with --binary for names", status.name);
  }
}

// Two runs often have one file name, in two folders. They are then called "base" and "new".
void NameBothSides(TableParameters& parameters, Settings& settings) {
  if (settings.profiles.size() != 2) {
    Fail(ErrorCode::kBadRequest, "diff takes two profiles, as in 'memprofd diff before.memprofdata after.memprofdata'");
  }
  std::array sides = {config::SplitAssignment(settings.profiles[0]), config::SplitAssignment(settings.profiles[1])};
  for (config::Assignment& side : sides) {
    std::error_code ignored;
    if (std::filesystem::is_directory(side.path, ignored)) {
      Fail(ErrorCode::kBadRequest, "{} is a directory; name one of its profiles", side.path);
    }
    if (side.name.empty()) side.name = ProfileName(side.path);
  }
  if (sides[0].name == sides[1].name) {
    sides[0].name = "base";
    sides[1].name = "new";
    settings.profiles = {"base=" + sides[0].path, "new=" + sides[1].path};
  }
  parameters["base"] = sides[0].name;
  parameters["profile"] = sides[1].name;
}

}  // namespace

void RunGet(const std::string& target, const Settings& settings) {
  const std::string absolute = target.starts_with('/') ? target : "/" + target;
  const Route* const route = MatchRoute(absolute);
  RequireTargetThenProfile(target, route != nullptr, settings);
  Catalog catalog(settings, TerminalProgress());
  if (route != nullptr && (route->pattern == "/profiles" || route->pattern == "/readyz")) LoadAllNames(catalog);
  Api api(catalog, settings, {.on_warning = LogWarning});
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
  WriteOut(is_terminal && (response.route == "/top" || response.route == "/diff")
               ? RankingTable(nlohmann::json::parse(body))
               : body);
}

std::span<const TableCommand> TableCommands() {
  static constexpr std::array kCommands = {
      TableCommand{"summary", "Show a profile's totals", SummaryTable},
      TableCommand{"top", "Show the functions, lines or files that weigh most", RankingTable},
      TableCommand{"findings", "Show the few lines that are worth changing", FindingsTable},
      TableCommand{"hints", "Show what the compiler can hint as cold, and what a build did", HintsTable},
      TableCommand{"diff", "Show what changed from BASE to NEW", RankingTable},
  };
  return kCommands;
}

void RunTable(std::string_view command, TableParameters parameters, Settings settings) {
  if (settings.profiles.empty()) {
    Fail(ErrorCode::kBadRequest, "no profile is named; try 'memprofd {} app.memprofdata'", command);
  }
  if (command == "diff") NameBothSides(parameters, settings);
  // In C++, most sites are one line of the standard library.
  if (command == "hints" && parameters["by"].empty()) parameters["by"] = "line";
  std::erase_if(parameters, [](const auto& parameter) { return parameter.second.empty(); });
  Catalog catalog(settings, TerminalProgress());
  Api api(catalog, settings, {});
  const http::Response response =
      api.Ask(Target(fmt::format("/{}", command)).With({parameters.begin(), parameters.end()}));
  if (response.error) throw Error(*response.error);
  RequireSymbolsLoaded(catalog);
  if (command != "summary") WarnOfMissingNames(catalog);
  const nlohmann::json answer = nlohmann::json::parse(response.content->bytes);
  if (catalog.size() > 1 && !parameters.contains("profile")) {
    spdlog::warn("this shows only '{}' of {} profiles; pick one with --profile, or add them up with 'memprofd merge'",
                 answer["profile"].get<std::string>(), catalog.size());
  }
  std::ranges::for_each(answer.value("warnings", std::vector<std::string>()), LogWarning);
  WriteOut(std::ranges::find(TableCommands(), command, &TableCommand::name)->render(answer));
}

}  // namespace memprofd
