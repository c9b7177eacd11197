#include "proto-json/answers/answers.h"
#include "server/api/results.h"
#include "server/api/route.h"

namespace memprofd {
namespace {

// The text, a copy to compare it by, and the answer.
std::uint64_t ScratchBytesWithText(const Profile& profile) {
  return PassScratchBytes(profile) + 3 * kMaxSourceTextBytes;
}

}  // namespace

SourceText SourceTextOf(const Call& call, const Names& names, FileIndex file, const SourceReport& report) {
  // Clients may read only the files that the profile is about.
  if (names.files()[file].functions.empty()) return {.unavailable = "no allocation passes through this file"};
  std::vector<const FunctionSymbol*> functions;
  functions.reserve(report.functions.size());
  for (const PlaceRow& row : report.functions) functions.push_back(names.symbols().Find(row.place.guid));
  return ReadSourceText(std::string(names.files()[file].path), call.services().settings.source_roots, report.file_md5,
                        functions);
}

Answer AnswerSource(Call& call) {
  const std::string asked = call.target().Required("file", "src/main.cpp");
  const bool has_text = call.target().Flag("text");
  const PageRange range = ParsePageRange(call.target(), kMaxPageLimit);  // An editor wants the whole file in one call.
  const Generation& generation = call.Open();
  const Names& names = call.RequireNames(generation, "/source");
  const FileIndex file = names.FindFile(asked);
  const std::string path(names.files()[file].path);
  const SourceReport report =
      ReportSource(call.Ask(generation, has_text ? ScratchBytesWithText : PassScratchBytes), file);
  const Envelope envelope = call.EnvelopeOf(generation, range);
  if (!has_text) return {SourceJson(envelope, path, report)};
  const SourceText text = SourceTextOf(call, names, file, report);
  return {.body = SourceJson(envelope, path, report, &text), .is_reusable = false};
}

}  // namespace memprofd
