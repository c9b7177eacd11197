#include "proto-json/exports/folded_export.h"
#include "proto-json/exports/jsonl_export.h"
#include "proto-json/exports/pprof_export.h"
#include "proto-json/exports/yaml_export.h"
#include "server/api/route.h"

// What can fail early is done before the stream starts, so that it is a problem document and HEAD sees it too.
namespace memprofd {
namespace {

Question AskWithContexts(Call& call) {
  Question question = call.Ask(call.Open());
  question.profile.Contexts(call.stop());
  return question;
}

// These exports hold a piece of their text, and the entries of the record that they are at.
const Profile& OpenForRecords(Call& call, std::uint64_t scratch_bytes = 0) {
  const Profile& profile = call.Open().profile();
  std::uint64_t largest = 0;
  for (const RecordRef& record : profile.RecordsByGuid(call.stop())) largest = std::max(largest, record.length);
  call.Reserve(largest + scratch_bytes + 2 * kSinkBytes);
  return profile;
}

}  // namespace

Answer AnswerPprof(Call& call) {
  RequireFields(call.Open(), {Field::kAllocCount, Field::kTotalSize}, "pprof");
  return {.type = "application/vnd.google.protobuf+gzip",
          .stream = [&call, question = AskWithContexts(call)](const Sink& sink) {
            ExportPprof(question, call.Open().name(), sink);
          }};
}

Answer AnswerFolded(Call& call) {
  const Metric metric = ParseMetric(call.target(), "metric").value_or(Metric::kTotalSize);
  RequireMetric(call.Open(), metric);
  return {.type = "text/plain; charset=utf-8", .stream = [question = AskWithContexts(call), metric](const Sink& sink) {
            ExportFolded(question, metric, sink);
          }};
}

Answer AnswerJsonLines(Call& call) {
  const Envelope envelope = call.EnvelopeOf(call.Open());
  const std::uint64_t scratch = JsonLinesScratchBytes(call.Open().profile());
  return {.type = "application/x-ndjson",
          .stream = [&call, &profile = OpenForRecords(call, scratch), envelope](const Sink& sink) {
            ExportJsonLines(envelope, profile, call.thresholds(), sink);
          }};
}

Answer AnswerYaml(Call& call) {
  return {.type = "application/yaml",
          .stream = [&profile = OpenForRecords(call)](const Sink& sink) { ExportYaml(profile, sink); }};
}

}  // namespace memprofd
