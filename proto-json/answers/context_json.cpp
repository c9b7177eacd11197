#include "proto-json/answers/answers.h"
#include "proto-json/answers/stack_writer.h"

namespace memprofd {
namespace {

void WriteWhy(AnswerWriter& json, const Thresholds& thresholds, const FoundContext& context) {
  if (!json.envelope().schema.CanClassify()) {
    json.Member("why", std::nullopt);
    return;
  }
  const Temperature mean = Temperature::Of(context.info);
  json.Key("why").BeginObject();
  json.Member("mean_lifetime", mean.lifetime_ms / 1000).Member("cold_lifetime", thresholds.cold_lifetime_s);
  json.MemberIf(!context.is_uncounted, "access_density", mean.access_density);
  json.Member("cold_density", thresholds.cold_density);
  json.Member("shortest_lifetime", context.warmest.lifetime_ms / 1000);
  json.MemberIf(!context.is_uncounted, "highest_density", context.warmest.access_density);
  json.Member("hot_density", thresholds.hot_density).Key("blocked_by").BeginArray();
  if (context.is_short_lived) json.Value("lifetime");
  if (context.is_dense) json.Value("density");
  if (context.is_uncounted) json.Value("uncounted");
  json.EndArray().EndObject();
}

void WriteHeld(AnswerWriter& json, const Held& held) {
  const Schema& schema = json.envelope().schema;
  if (!json.envelope().metrics.Has(Metric::kByteSeconds)) {
    json.Member("held", std::nullopt);
    return;
  }
  json.Key("held").BeginObject().MemberIf(CanBoundHeld(schema), "low", held.low).Member("estimate", held.estimate);
  json.MemberIf(CanBoundHeld(schema), "high", held.high).EndObject();
}

void WriteAccesses(AnswerWriter& json, const AccessHistogram& histogram) {
  if (histogram.cells.empty()) return;
  json.ArrayMember("histogram", histogram.cells).Member("histogram_truncated", histogram.is_truncated);
}

}  // namespace

std::string ContextsJson(const Envelope& envelope, const Question& question, const FoundContexts& found,
                         bool frame_table, const Histograms* histograms, const ContextHints* hints) {
  AnswerWriter json(envelope);
  StackWriter stacks(envelope, frame_table, &found.hidden);
  StackCursor cursor(question.profile.Frames());
  Stack stack;
  json.BeginAnswer().TotalsMember("totals", found.totals);
  json.PageMembers("contexts", found.page, [&](const FoundContext& context) {
    question.profile.ReadStack(context.index, cursor, stack);
    const ContextId id = FullStackId(stack);
    json.Member("id", id);
    json.TypeMember(context.type);
    json.Member("observations", context.observations);
    json.TotalsMember("totals", context.totals);
    json.InfoMember(context.info, context.observations > 1);
    WriteHeld(json, context.held);
    const bool is_of_raw_dump = histograms != nullptr && histograms->contains(id);
    WriteAccesses(json, is_of_raw_dump ? histograms->at(id) : question.profile.HistogramOf(context.index));
    WriteWhy(json, question.thresholds, context);
    if (hints != nullptr) hints->WriteMember(json, context.index);
    json.Member("first_visible", context.first_visible);
    if (question.names != nullptr && !stack.empty()) {
      if (const auto allocator = question.names->AllocatorOf(stack[0])) json.Member("allocator", NameOf(*allocator));
    }
    if (question.names != nullptr) {
      const TypeTable& types = question.names->types();
      json.Text("data_type", types[types.TypeOf(context.index, cursor)].name);
    }
    stacks.StackMember(json, "call_stack", stack);
  });
  stacks.TableMember(json);
  return json.EndObject().Finish();
}

}  // namespace memprofd
