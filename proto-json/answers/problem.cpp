#include "proto-json/answers/problem.h"

#include "proto-json/answers/json_writer.h"

namespace memprofd {
namespace {

void BeginProblem(JsonWriter& json, const ProblemKind& kind, std::string_view detail) {
  json.BeginObject().Member("status", kind.status).Member("title", kind.title);
  json.Member("detail", detail).Member("code", kind.code);
}

}  // namespace

ProblemKind ProblemKindOf(ErrorCode code) {
  switch (code) {
    case ErrorCode::kBadRequest:
      return problems::kBadRequest;
    case ErrorCode::kNeedsSymbols:
      return problems::kNeedsSymbols;
    case ErrorCode::kNotFound:
      return problems::kNotFound;
    case ErrorCode::kAmbiguous:
      return problems::kAmbiguousName;
    case ErrorCode::kProfileChanged:
      return problems::kProfileChanged;
    case ErrorCode::kTooLarge:
      return problems::kTooLarge;
    case ErrorCode::kWrongBuild:
      return problems::kWrongBuild;
    case ErrorCode::kCorrupt:
    case ErrorCode::kUnsupported:
      return problems::kCorruptProfile;
    case ErrorCode::kSystem:
    case ErrorCode::kUnavailable:
    case ErrorCode::kCancelled:
      return problems::kUnavailable;
    case ErrorCode::kInternal:
      break;
  }
  return problems::kInternal;
}

std::string ProblemJson(const ProblemKind& kind, std::string_view detail) {
  JsonWriter json;
  BeginProblem(json, kind, detail);
  return json.EndObject().Finish();
}

std::string ProblemJson(const Error& error) {
  JsonWriter json;
  BeginProblem(json, ProblemKindOf(error.code()), error.what());
  if (error.offset()) json.Member("offset", error.offset());
  if (!error.candidates().empty()) {
    const std::string_view key = error.code() == ErrorCode::kAmbiguous ? "candidates" : "suggestions";
    json.ListMember(key, error.candidates(), [&](const Candidate& candidate) {
      if (candidate.id) {
        json.Member("guid", Guid{*candidate.id}).Text("name", candidate.name).Text("symbol", candidate.symbol);
        json.MemberIf(candidate.line != 0, "line", candidate.line);
      }
      json.Text("file", candidate.file);
    });
  }
  return json.EndObject().Finish();
}

}  // namespace memprofd
