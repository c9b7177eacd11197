#include <fmt/format.h>

#include <chrono>

#include "core/base/hash.h"
#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"
#include "proto-json/openapi.h"
#include "server/api/route.h"

namespace memprofd {
namespace {

const std::chrono::system_clock::time_point kDaemonStart = std::chrono::system_clock::now();

// Of every file that the profile's answers come from. Opening and closing it make no difference.
std::string HashOfStamps(const ProfileStatus& status) {
  std::uint64_t hash = Mix(0, status.names_epoch);
  for (const auto& [path, stamp] : status.stamps) {
    const FileStamp file = stamp.value_or(FileStamp());
    hash = Mix(Mix(Mix(Mix(hash, file.inode), file.size), file.modified_ns), file.changed_ns);
  }
  return fmt::format("{:016x}", hash);
}

void WriteProfile(JsonWriter& json, const ProfileStatus& status) {
  json.BeginObject().Member("name", status.name).Member("path", status.path).Member("default", status.is_default);
  json.Member("state", status.state()).Text("error", status.problem()).Member("stamp", HashOfStamps(status));
  json.Member("load_failed", status.error.has_value());
  const Generation* open = status.generation.get();
  if (const std::optional<FileStamp>& file = status.stamps.at(status.path)) {
    json.Member("file_size", file->size).Member("modified", IsoTime(file->modified_ns));
  } else {
    json.Member("file_size", std::nullopt).Member("modified", std::nullopt);
  }
  if (status.totals != nullptr) {
    WriteTotalsMember(json, "totals", status.totals->totals, status.totals->metrics);
  } else {
    json.Member("totals", std::nullopt);
  }
  if (open == nullptr) {
    json.Raw(R"("loaded":null,"revision":null,"version":null,"memory_bytes":0,"symbols":null)").EndObject();
    return;
  }
  json.Member("loaded", IsoTimeWithMilliseconds(open->loaded()));
  json.Member("revision", open->revision()).Member("version", open->profile().reader().layout().version);
  json.Member("memory_bytes", open->memory_bytes()).Key("symbols");
  if (const Names* names = open->has_names_settled() ? open->AwaitNames() : nullptr) {
    WriteFitMembers(json.BeginObject(), names->fit());
    json.EndObject();
  } else {
    json.Value(std::nullopt);
  }
  json.EndObject();
}

}  // namespace

Answer AnswerProfiles(Call& call) {
  const PageRange range = ParsePageRange(call.target());
  const Catalog& catalog = call.services().catalog;
  const std::size_t count = catalog.size();
  JsonWriter json;
  json.BeginObject().Member("started", IsoTimeWithMilliseconds(kDaemonStart));
  json.Text("default", catalog.default_name()).Member("count", count).Key("profiles").BeginArray();
  for (const ProfileStatus& status : catalog.List(range.offset, range.limit)) WriteProfile(json, status);
  const std::uint64_t next = range.offset + range.limit;
  json.EndArray().Text("next", next < count ? call.target().With({{"offset", std::to_string(next)}}) : "");
  return {json.EndObject().Finish()};
}

Answer AnswerHealth(Call& /*call*/) { return {JsonWriter().BeginObject().Member("status", "ok").EndObject().Finish()}; }

Answer AnswerReadiness(Call& call) {
  // This route needs no token, so if a token is set it gives no names or paths.
  const bool may_give_details = call.services().settings.token_file.empty();
  JsonWriter problems;
  std::size_t problem_count = 0;
  for (const ProfileStatus& status : call.services().catalog.ListInUse()) {
    const std::string problem = status.problem();
    if (status.blocks_readiness()) {
      if (!may_give_details) Fail(ErrorCode::kUnavailable, "a profile is not ready; /profiles says why");
      Fail(ErrorCode::kUnavailable, "profile '{}' is not ready: {}", status.name,
           problem.empty() ? "it is loading" : problem);
    }
    if (problem.empty() || ++problem_count > kDefaultPageLimit || !may_give_details) continue;
    problems.BeginObject().Member("profile", status.name).Member("error", problem).EndObject();
  }
  JsonWriter json;
  json.BeginObject().Member("status", problem_count == 0 ? "ready" : "degraded").Member("problem_count", problem_count);
  return {json.Key("problems").BeginArray().Raw(problems.view()).EndArray().EndObject().Finish()};
}

Answer AnswerOpenApi(Call& /*call*/) { return {std::string(OpenApiDocument())}; }

}  // namespace memprofd
