#include "proto-json/answers/answers.h"
#include "proto-json/answers/wording.h"

namespace memprofd {
namespace {

std::string_view RemedyFor(std::optional<HintOutcome> outcome) { return outcome ? WordingOf(*outcome).remedy : ""; }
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

// Those that have contexts, and all up to `last_always`. `write(outcome)` adds members.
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
  json.Member("label", WordingOf(loss.value_or(verdict.value_or(HintOutcome::kNotCold))).label);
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
    json.Member("label", WordingOf(outcome).label).Member("remedy", RemedyFor(outcome));
  });
  if (build.followed || build.reported) {
    WriteOutcomes(json, "losses", report.funnel.losses, std::nullopt, [&](HintOutcome outcome) {
      json.Member("label", WordingOf(outcome).label).Member("remedy", RemedyFor(outcome));
    });
  }
  json.Text("emptied_by", report.funnel.cold_size > 0 ? "" : report.is_cold_filtered_out ? "filter" : "thresholds");
  json.ListMember("suggestions", report.suggestions, [&](const SuggestedThresholds& suggestion) {
    json.Member("cold_lifetime", suggestion.cold_lifetime_s).Member("cold_density", suggestion.cold_density);
    json.Member("cold_size", suggestion.cold_size).Member("access_share", suggestion.access_share);
    json.Member("access_share_exact", suggestion.is_share_exact);
  });
  json.PageMembers("rows", report.page, [&](const HintRow& row) { WriteHintRow(json, build, by, row); });
  return json.EndObject().Finish();
}

void ContextHints::WriteMember(JsonWriter& json, ContextIndex context) const {
  const PredictedHint& hint = prediction.contexts[context];
  json.Key("hint").BeginObject().Member("type", NameOf(hint.winner.type)).Member("size", hint.winner.size);
  json.MemberIf(hint.depth > 0, "depth", hint.depth);
  json.Member("verdict", NameOf(hint.verdict)).Member("label", WordingOf(hint.verdict).label);
  json.Member("possible", AllowsHint(hint.verdict));
  if (build.reported) {
    const ReportedHints::Context said = build.reported->contexts[context];
    json.MemberIf(build.reported->has_matches, "matched", said.is_matched);
    json.MemberIf(build.reported->has_verdicts(), "reported_cold", said.is_hinted_cold);
  }
  if (build.followed) json.Text("actual", NameOf(build.followed->contexts[context]));
  json.EndObject();
}

}  // namespace memprofd
