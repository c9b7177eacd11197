#include "proto-json/answers/hints_json.h"

namespace memprofd {
namespace {

constexpr auto kRemedies = std::to_array<std::string_view>({
    // The verdicts.
    "Build with the flags of 'memprofd flags compile' and 'memprofd flags link'. It needs no LTO.",
    "Build with the flags of 'memprofd flags compile' and 'memprofd flags link', and with LTO, which clones the "
    "callers.",
    "A virtual or indirect call lies between the allocation and the caller that makes it cold. Give the compiler the "
    "profile of 'memprofd merge --for-compiler', which names the callees. That does not help where a library calls "
    "back.",
    "The optimiser merged two calls of the profiled program into one without a line. Record again with -mllvm "
    "-simplifycfg-sink-common=false.",
    "It differs from a warm context only in the number of rounds of a recursion. Give the cold case a call of its own.",
    "Its stack is the start of a warm one, so it was probably cut short. Record again with "
    "MEMPROF_OPTIONS=malloc_context_size=255.",
    "Only a call of the global operator new takes a hint: not malloc, nor an allocation inside a shared library. "
    "Allocate with new, or build the library with the program; -std=c++20 does that for std::string.",
    "A warm observation of the same stack is at least as large, and the compiler goes by the largest. Give the cold "
    "case a call of its own.",
    // The losses of a build.
    "The compiler did not find the call. Build from the profiled sources, and record at the level of optimisation "
    "and with the flags of that build.",
    "The binary passes no hint at all. Build with the flags of 'memprofd flags compile' and 'memprofd flags link'.",
    "The call is a plain operator new. LLVM never rewrites one that may throw past a destructor: record and build "
    "with -fnew-infallible, at the cost that new must never throw, or with -fno-exceptions. An explicit call of "
    "::operator new needs -mllvm -optimize-nobuiltin-hot-cold-new-new. Without --compiler-report, unmatched calls "
    "count here too, and without the profiled program's symbols so do those of malloc.",
    "Local functions of several files share a name on its stack. Record and build with "
    "-funique-internal-linkage-names.",
    "The link did not set it apart from warm contexts. Link with LTO and the flags of 'memprofd flags link', and keep "
    "-optimize-hot-cold-new out of the compile steps. Recursion, an indirect call of another file's local function, "
    "and inlining into a caller that may unwind defeat it even so; -fno-exceptions ends the last.",
    "Its stack cannot be followed to one call in the binary, so it may or may not be hinted. Give --optimized every "
    "library on it, built from the profiled sources.",
});
static_assert(kRemedies.size() == static_cast<std::size_t>(HintOutcome::kNotCold));

std::string_view RemedyFor(std::optional<HintOutcome> outcome) {
  return outcome ? kRemedies[static_cast<std::size_t>(*outcome)] : "";
}
std::string_view NameOrNothing(std::optional<HintOutcome> outcome) { return outcome ? NameOf(*outcome) : ""; }

void WriteFunnel(JsonWriter& json, const BuildOutcome& build, const HintFunnel& funnel) {
  json.Member("cold_size", funnel.cold_size).Member("compiler_cold_size", funnel.compiler_cold_size);
  json.Member("at_most_size", funnel.at_most_size);
  if (build.reported) {
    json.MemberIf(build.reported->has_matches, "matched_size", funnel.matched_size);
    json.MemberIf(build.reported->has_verdicts(), "reported_size", funnel.reported_size);
  }
  if (build.followed)
    json.Member("hinted_size", funnel.hinted_size).Member("wrongly_cold_size", funnel.wrongly_cold_size);
}

// Those that have contexts, and all up to `last_always`. `write(fate)` adds members.
template <typename Write>
void WriteOutcomes(JsonWriter& json, std::string_view key, const OutcomeTotals& totals,
                   std::optional<HintOutcome> last_always, Write write) {
  json.Key(key).BeginObject();
  for (std::size_t index = 0; index < totals.by_outcome.size(); ++index) {
    const auto outcome = static_cast<HintOutcome>(index);
    if (totals[outcome].contexts == 0 && outcome > last_always) continue;
    json.Key(NameOf(outcome))
        .BeginObject()
        .Member("contexts", totals[outcome].contexts)
        .Member("size", totals[outcome].size);
    write(outcome);
    json.EndObject();
  }
  json.EndObject();
}

void WriteHintRow(AnswerWriter& json, const BuildOutcome& build, HintRows by, const HintRow& row) {
  const auto write_line = [&](const Frame& frame) {
    json.PlaceMembers({.guid = frame.guid, .line_offset = frame.line_offset}, GroupBy::kLine);
  };
  write_line(row.place);
  if (by == HintRows::kBySite) json.Member("column", row.place.column);
  WriteFunnel(json, build, row.funnel);
  const std::optional<HintOutcome> verdict = row.funnel.verdicts.Largest();
  const std::optional<HintOutcome> loss = row.funnel.losses.Largest();
  json.Member("verdict", NameOf(verdict.value_or(HintOutcome::kNotCold)));
  WriteOutcomes(json, "verdicts", row.funnel.verdicts, std::nullopt, [](HintOutcome) {});
  if (build.followed || build.reported) json.Text("loss", NameOrNothing(loss));
  json.Text("remedy", RemedyFor(build.followed || build.reported ? loss : verdict));
  json.MemberIf(row.depth > 0, "depth", row.depth).Member("clone_count", row.clone_count);
  json.ListMember("clone", row.clones, [&](Guid guid) { json.PlaceMembers({.guid = guid}, GroupBy::kFunction); });
  json.Key("largest").BeginObject().Member("id", row.largest);
  write_line(row.first_visible);
  json.EndObject();
}

}  // namespace

std::string HintsJson(Envelope envelope, const Thresholds& thresholds, const BuildOutcome& build, HintRows by,
                      const HintReport& report) {
  envelope.warnings.insert(envelope.warnings.end(), report.warnings.begin(), report.warnings.end());
  AnswerWriter json(envelope);
  json.BeginAnswer().ThresholdsMember(thresholds);
  json.Member("by", by == HintRows::kBySite ? "site" : "line");
  WriteFunnel(json.Key("totals").BeginObject(), build, report.funnel);
  json.EndObject();
  WriteOutcomes(json, "verdicts", report.funnel.verdicts, HintOutcome::kOutweighed, [&](HintOutcome outcome) {
    json.Member("possible", AllowsHint(outcome));
    json.Member("known", report.knows_calls || (outcome != HintOutcome::kNotNew && outcome != HintOutcome::kIndirect));
    json.Member("remedy", RemedyFor(outcome));
  });
  if (build.followed || build.reported) {
    WriteOutcomes(json, "losses", report.funnel.losses, std::nullopt,
                  [&](HintOutcome outcome) { json.Member("remedy", RemedyFor(outcome)); });
  }
  json.PageMembers("rows", report.page, [&](const HintRow& row) { WriteHintRow(json, build, by, row); });
  return json.EndObject().Finish();
}

void ContextHints::WriteMember(JsonWriter& json, ContextIndex context) const {
  const PredictedHint& hint = prediction.contexts[context];
  json.Key("hint").BeginObject().Member("type", NameOf(hint.winner.type)).Member("size", hint.winner.size);
  json.MemberIf(hint.depth > 0, "depth", hint.depth);
  json.Member("verdict", NameOf(hint.verdict)).Member("possible", AllowsHint(hint.verdict));
  if (build.reported) {
    const ReportedHints::Context said = build.reported->contexts[context];
    json.MemberIf(build.reported->has_matches, "matched", said.is_matched);
    json.MemberIf(build.reported->has_verdicts(), "reported_cold", said.is_hinted_cold);
  }
  if (build.followed) json.Text("actual", NameOf(build.followed->contexts[context]));
  json.EndObject();
}

}  // namespace memprofd
