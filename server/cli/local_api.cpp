#include "server/cli/local_api.h"

#include <spdlog/spdlog.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "config/values.h"
#include "server/cli/terminal_progress.h"

namespace memprofd {
namespace {

config::Assignment NamedFile(const std::string& argument) {
  config::Assignment file = config::SplitAssignment(argument);
  std::error_code ignored;
  if (std::filesystem::is_directory(file.path, ignored)) {
    Fail(ErrorCode::kBadRequest, "{} is a directory; name one of its profiles", file.path);
  }
  if (file.name.empty()) file.name = ProfileName(file.path);
  return file;
}

}  // namespace

LocalApi::LocalApi(Settings settings, CommandHooks hooks)
    : settings_(std::move(settings)),
      catalog_(settings_, TerminalProgress()),
      api_(catalog_, settings_, std::move(hooks)) {}

nlohmann::json LocalApi::Ask(const std::string& path, RouteParameters parameters) {
  std::erase_if(parameters, [](const auto& parameter) { return parameter.second.empty(); });
  const http::Response response = Respond(Target(path).With({parameters.begin(), parameters.end()}));
  if (response.error) throw Error(*response.error);
  RequireSymbolsLoaded();
  return nlohmann::json::parse(response.content->bytes);
}

void LocalApi::RequireSymbolsLoaded() const {
  for (const ProfileStatus& status : catalog_.ListInUse()) {
    if (status.generation == nullptr) continue;
    if (const std::optional<Error> error = status.generation->symbols_error()) throw Error(*error);
  }
}

std::vector<std::string> LocalApi::LoadNames() const {
  std::vector<std::string> nameless;
  for (const ProfileStatus& status : catalog_.ListInUse()) {
    if (status.generation != nullptr && status.generation->AwaitNames() == nullptr) nameless.push_back(status.name);
  }
  return nameless;
}

void LocalApi::WarnOfMissingNames() const {
  for (const std::string& name : LoadNames()) {
    spdlog::warn("profile '{}' has only GUIDs; give the profiled program with --binary for names", name);
  }
}

Sides ServeSides(const std::string& base, Settings& settings) {
  if (settings.profiles.size() != 1) {
    Fail(ErrorCode::kBadRequest, "name one profile, and the one to compare it with after --base");
  }
  const config::Assignment after = NamedFile(settings.profiles[0]);
  if (base.empty()) return {after.name, ""};
  const config::Assignment before = NamedFile(base);
  if (before.name == after.name) {
    settings.profiles = {"base=" + before.path, "new=" + after.path};
    return {"new", "base"};
  }
  settings.profiles.insert(settings.profiles.begin(), base);
  return {after.name, before.name};
}

std::vector<std::string> DoubtsAbout(LocalApi& api, const Sides& sides) {
  std::vector<std::string> doubts;
  std::vector<std::string> nameless;
  for (const std::string& profile : {sides.profile, sides.base}) {
    if (profile.empty()) continue;
    const nlohmann::json summary = api.Ask("/summary", {{"profile", profile}});
    for (const std::string& warning : summary.value("warnings", std::vector<std::string>())) doubts.push_back(warning);
    if (summary.contains("raw")) {
      doubts.push_back(
          fmt::format("'{}' is a raw dump, which lacks the blocks over 128 KiB that were alive at exit.", profile));
    }
    if (const auto symbols = summary.value("symbols", nlohmann::json()); symbols.is_null()) {
      nameless.push_back(profile);
    } else if (symbols["fit"] != "ok") {
      doubts.push_back(
          fmt::format("The fit of the symbols of '{}' is '{}', so names and lines may be missing or wrong.", profile,
                      symbols["fit"].get<std::string>()));
    }
  }
  if (nameless.size() == 1 && !sides.base.empty()) {
    doubts.push_back(
        fmt::format("'{}' has no symbols, so the lines that changed include system headers, and may be matched wrongly "
                    "after an edit.",
                    nameless[0]));
  }
  return doubts;
}

void RequireNotAnInput(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    std::error_code absent;
    if (std::filesystem::equivalent(input, output, absent)) {
      Fail(ErrorCode::kBadRequest, "the output would replace the input {}; give another path with -o", input);
    }
  }
}

void WriteOut(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stdout) != bytes.size() || std::fflush(stdout) != 0) {
    throw Error::System("write to", "standard output", errno);
  }
}

}  // namespace memprofd
