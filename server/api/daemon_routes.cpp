#include "server/api/daemon_routes.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "proto-json/answers/summary_json.h"
#include "proto-json/openapi.h"

namespace memprofd {
namespace {

// What has gone wrong with a profile's files, if anything.
std::string ProblemOf(const ProfileStatus& status) {
  if (status.error) return status.error->what();
  const std::optional<Error> error = status.generation != nullptr ? status.generation->symbols_error() : std::nullopt;
  return error ? error->what() : "";
}

std::string_view StateOf(const ProfileStatus& status) {
  if (status.generation == nullptr) return status.error ? "failed" : "closed";
  if (!status.generation->IsIntact()) return status.error ? "failed" : "loading";
  if (!status.generation->has_names_settled()) return "loading";
  return ProblemOf(status).empty() ? "ready" : "degraded";
}

void WriteProfile(JsonWriter& json, const ProfileStatus& status) {
  json.BeginObject().Member("name", status.name).Member("path", status.path).Member("default", status.is_default);
  json.Member("state", StateOf(status)).Text("error", ProblemOf(status));
  const Generation* open = status.generation.get();
  if (const std::optional<FileStamp> stamp = open != nullptr ? open->stamp() : FileStamp::Of(status.path)) {
    const std::time_t seconds = stamp->modified_ns / 1'000'000'000;
    json.Member("file_size", stamp->size).Member("modified", fmt::format("{:%FT%TZ}", fmt::gmtime(seconds)));
  } else {
    json.Member("file_size", std::nullopt).Member("modified", std::nullopt);
  }
  if (open == nullptr) {
    json.Raw(R"("loaded":null,"revision":null,"version":null,"memory_bytes":0,"symbols":null)").EndObject();
    return;
  }
  const auto loaded_ms = open->loaded().time_since_epoch() / std::chrono::milliseconds(1);
  json.Member("loaded", fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(loaded_ms / 1000), loaded_ms % 1000));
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

// Not ready only while a profile that was named as a file cannot be answered from. A bad new file with the old one
// still served is not a reason to take a replica out, since all replicas see it at once.
Answer AnswerReadiness(Call& call) {
  // This route needs no token, so with one it keeps names and paths to itself.
  const bool may_give_details = call.services().settings.token_file.empty();
  std::vector<ProfileStatus> troubled = call.services().catalog.List();
  std::erase_if(troubled, [](const ProfileStatus& status) { return ProblemOf(status).empty() && !status.is_named; });
  JsonWriter problems;
  std::size_t problem_count = 0;
  for (const ProfileStatus& status : troubled) {
    const std::string problem = ProblemOf(status);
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

}  // namespace

Plan PlanProfiles(const RouteRequest& request) {
  return {[range = ParsePageRange(request.target)](Call& call) -> Answer {
    const std::vector<ProfileStatus> all = call.services().catalog.List();
    const auto chosen = std::ranges::find_if(all, &ProfileStatus::is_default);
    JsonWriter json;
    json.BeginObject().Text("default", chosen != all.end() ? chosen->name : "").Member("count", all.size());
    json.Key("profiles").BeginArray();
    for (const ProfileStatus& status : range.Of<ProfileStatus>(all)) WriteProfile(json, status);
    const std::uint64_t next = range.offset + range.limit;
    json.EndArray().Text("next", next < all.size() ? call.target().With({{"offset", std::to_string(next)}}) : "");
    return {json.EndObject().Finish()};
  }};
}

Plan PlanHealth(const RouteRequest& /*request*/) {
  return {[](Call&) -> Answer { return {JsonWriter().BeginObject().Member("status", "ok").EndObject().Finish()}; }};
}

Plan PlanReadiness(const RouteRequest& /*request*/) { return {AnswerReadiness}; }

Plan PlanOpenApi(const RouteRequest& /*request*/) {
  return {[](Call&) -> Answer { return {std::string(OpenApiDocument())}; }};
}

}  // namespace memprofd
