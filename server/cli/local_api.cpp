#include "server/cli/local_api.h"

#include <spdlog/spdlog.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>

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
  if (base.empty()) return {.current = {after.name, after.name}};
  const config::Assignment before = NamedFile(base);
  if (before.name == after.name) {
    settings.profiles = {"base=" + before.path, "new=" + after.path};
    return {.base = {"base", before.path}, .current = {"new", after.path}};
  }
  settings.profiles.insert(settings.profiles.begin(), base);
  return {.base = {before.name, before.name}, .current = {after.name, after.name}};
}

bool IsSameFile(const std::string& one, const std::string& other) {
  std::error_code absent;
  return std::filesystem::equivalent(one, other, absent);
}

void RequireNotAnInput(const std::string& output, const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    if (IsSameFile(input, output)) {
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
