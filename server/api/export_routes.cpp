#include "core/file/read_intact.h"
#include "proto-json/exports/exports.h"
#include "server/api/route.h"
#include "server/api/series_request.h"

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

// A profile that fails before its first row gets one row with the reason. A later failure ends the stream.
void ExportMember(const Call& whole, const SeriesMember& member, std::shared_ptr<const Generation>& last,
                  const Sink& sink) {
  std::optional<Call> call;
  std::optional<Question> question;
  const std::optional<Error> problem = ProfileErrorOf(whole, [&] {
    const std::shared_ptr<const Generation> generation = member.slot->Borrow(whole.stop());
    call.emplace(whole, std::initializer_list{generation}, /*wants_names=*/true);
    ReadIntact(*call, [&] { question.emplace(call->AskInSeries(*generation)); });
    last = generation;
  });
  if (problem) {
    whole.Warn({problem->what()});
    return ExportProblemRow({member.name(), member.modified_ns()}, problem->what(), sink);
  }
  whole.Warn(call->Warnings());
  member.slot->Remember(*last);
  ReadIntact(*call, [&] {
    ExportContextRows(*question, {member.name(), last->stamp().modified_ns}, [&](std::string_view bytes) {
      call->RequireIntact();
      sink(bytes);
    });
  });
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

Answer AnswerContextRows(Call& call) {
  Answer answer{.type = "application/x-ndjson"};
  if (!AsksForSeries(call.target())) {
    answer.stream = [&generation = call.Open(), question = AskWithContexts(call)](const Sink& sink) {
      ExportContextRows(question, {generation.name(), generation.stamp().modified_ns}, sink);
    };
    return answer;
  }
  if (call.target().Text("profile") || call.target().Text("revision")) {
    Fail(ErrorCode::kBadRequest,
         "profile and revision are about one profile; leave them out, or profiles, order and last");
  }
  answer.stream = [&call,
                   members = SelectSeries(call.services().catalog, ParseSeries(call.target()))](const Sink& sink) {
    std::shared_ptr<const Generation> last;  // Keeps the names of a binary that the next one shares.
    for (const SeriesMember& member : members) ExportMember(call, member, last, sink);
  };
  return answer;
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
