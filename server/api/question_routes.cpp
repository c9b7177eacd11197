#include "core/findings/copies.h"
#include "proto-json/answers/answers.h"
#include "server/api/results.h"
#include "server/api/route.h"

namespace memprofd {
namespace {

// The default needs no check: without sizes, a list keeps the stored order.
Metric OrderOf(const Generation& generation, std::optional<Metric> asked) {
  if (asked) RequireMetric(generation, *asked);
  return asked.value_or(Metric::kTotalSize);
}

struct ContextsQuery {
  std::optional<FunctionRef> function;
  std::optional<std::uint32_t> line_offset;
  std::string file;
  std::optional<std::uint32_t> line;
  std::optional<ContextId> id;
  Scope reach = Scope::kTotal;
  std::optional<Metric> sort;
  bool frame_table = false;
  bool has_hints = false;
  PageRange range;
};

ContextsQuery ParseContextsQuery(const Target& target) {
  ContextsQuery query{.line_offset = target.Integer("line_offset", 0, UINT32_MAX),
                      .line = target.Integer("line", 1, UINT32_MAX),
                      .reach = ParseScope(target).value_or(Scope::kTotal),
                      .sort = ParseMetric(target, "sort"),
                      .frame_table = ParseFrameTable(target),
                      .has_hints = target.Flag("hints"),
                      .range = ParsePageRange(target)};
  if (target.Text("function") || query.line_offset) {
    query.function = ParseFunction(target.Required("function", "main"));
  }
  if (target.Text("file") || query.line) query.file = target.Required("file", "src/main.cpp");
  if (query.function && !query.file.empty()) Fail(ErrorCode::kBadRequest, "give function or file, not both");
  return query;
}

ContextScope ScopeOf(const Call& call, const Generation& generation, const ContextsQuery& query) {
  if (query.id) return *query.id;
  if (query.function) return InFunction{call.RequireFunction(generation, *query.function), query.line_offset};
  if (!query.file.empty()) return InFile{call.RequireNames(generation, "file").FindFile(query.file), query.line};
  return {};
}

const BuildOutcome& PrepareHints(const Call& call, const Generation& generation) {
  RequireClasses(generation, "a hint");
  RequireFields(generation, {Field::kTotalSize}, "a hint");
  return generation.AwaitBuildOutcome(call.stop());
}

Answer AnswerContextsQuery(Call& call, const ContextsQuery& query) {
  const Generation& generation = call.Open();
  const Metric order = OrderOf(generation, query.sort);
  const BuildOutcome* const build = query.has_hints ? &PrepareHints(call, generation) : nullptr;
  const Question question = call.Ask(generation, query.has_hints ? HintScratchBytes : PassScratchBytes);
  const FoundContexts found = FindContexts(question, ScopeOf(call, generation, query), order, query.range, query.reach);
  if (query.id && found.page.count == 0 && question.profile.ContextsWithId(*query.id, call.stop()).empty()) {
    Fail(ErrorCode::kNotFound, "profile '{}' has no context with id {}; /contexts lists those that it has",
         generation.name(), Hex(Bits(*query.id)));
  }
  Envelope envelope = call.EnvelopeOf(generation, query.range);
  const Histograms* const histograms = generation.raw() != nullptr ? &generation.raw()->histograms : nullptr;
  if (build == nullptr) return {ContextsJson(envelope, question, found, query.frame_table, histograms)};
  const ContextHints hints{HintPrediction(question), *build};
  envelope.warnings.insert(envelope.warnings.end(), hints.prediction.warnings.begin(), hints.prediction.warnings.end());
  return {ContextsJson(envelope, question, found, query.frame_table, histograms, &hints)};
}

}  // namespace

Answer AnswerSummary(Call& call) {
  const Generation& generation = call.Open();
  const Question question = call.Ask(generation);
  const FileFacts file{generation.stamp().size, generation.raw()};
  return {SummaryJson(call.EnvelopeOf(generation), question, file, Summarize(question))};
}

Answer AnswerDistribution(Call& call) {
  const bool by_context = call.target().Choice<bool>("by", {{"observation", false}, {"context", true}}).value_or(false);
  const Metric metric = ParseMetric(call.target(), "metric").value_or(Metric::kTotalSize);
  const Generation& generation = call.Open();
  RequireMetric(generation, Metric::kColdSize);
  RequireMetric(generation, metric);
  const Question question = call.Ask(generation);
  return {DistributionJson(call.EnvelopeOf(generation), call.thresholds(), Distribute(question, metric, by_context))};
}

Answer AnswerSymbols(Call& call) {
  const PageRange range = ParsePageRange(call.target());
  const std::optional<Metric> sort = ParseMetric(call.target(), "sort");
  const Generation& generation = call.Open();
  const Metric order = OrderOf(generation, sort);
  const Fit& fit = call.RequireNames(generation, "/symbols").fit();
  const Question question = call.Ask(generation);
  return {SymbolGapsJson(call.EnvelopeOf(generation, range), fit, MeasureGaps(question, range, order))};
}

TopResult AskTop(Call& call) {
  const Ranking ranking = ParseRanking(call.target());
  const PageRange range = ParsePageRange(call.target());
  const Generation& generation = call.Open();
  const Question question = call.AskRanked(generation, ranking);
  return {call.EnvelopeOf(generation, range), ranking, RankPlaces(question, ranking, range)};
}

Answer AnswerTop(Call& call) {
  const auto [envelope, ranking, top] = AskTop(call);
  return {TopJson(envelope, ranking, top)};
}

TimelineResult AskTimeline(Call& call) {
  constexpr std::uint64_t kDefaultRows = 10;
  const Ranking ranking{ParseRanking(call.target()).by, Scope::kSelf, Metric::kLiveSize};
  const std::optional<GroupBy> by = call.target().Text("by") ? std::optional(ranking.by) : std::nullopt;
  const PageRange range = ParsePageRange(call.target(), kDefaultRows);
  const Generation& generation = call.Open();
  const Question question = call.AskRanked(generation, ranking);
  return {call.EnvelopeOf(generation, range), by, BuildTimeline(question, by, range)};
}

Answer AnswerTimeline(Call& call) {
  const auto [envelope, by, timeline] = AskTimeline(call);
  return {TimelineJson(envelope, by, timeline)};
}

LayoutResult AskLayout(Call& call) {
  const std::string name = call.target().Required("data_type", "a name from /top?by=type");
  const Generation& generation = call.Open();
  Question question = call.Ask(generation);
  question.filter.data_type = {};  // Here it names the type, which a container's node may hold too.
  return {call.EnvelopeOf(generation), ReportType(question, name)};
}

Answer AnswerLayout(Call& call) {
  const auto [envelope, report] = AskLayout(call);
  return {LayoutJson(envelope, report)};
}

std::string FindingsBody(const Call& call, const FindingsResult& result) {
  // With the request's own filters and thresholds, so that the contexts add up to the finding's totals.
  const auto link_to_contexts = [&](const Finding& finding) {
    std::string link = call.target()
                           .Elsewhere("/contexts", {"limit", "offset", "revision"})
                           .With({{"profile", std::string(result.envelope.profile)},
                                  {"function", Hex(finding.place.guid)},
                                  {"line_offset", std::to_string(finding.place.line_offset)},
                                  {"scope", "self"},
                                  {"sort", std::string(NameOf(finding.metric))}});
    for (const std::string& copies : ExpressionsFor(finding.implicit_copies)) link += "&hide=" + PercentEncode(copies);
    return link;
  };
  return FindingsJson(result.envelope, call.thresholds(), result.findings, link_to_contexts);
}

FindingsResult AskFindings(Call& call) {
  const PageRange range = ParsePageRange(call.target());
  const Generation& generation = call.Open();
  Findings findings = FindWhatToChange(call.Ask(generation, HintScratchBytes));
  return {call.EnvelopeOf(generation, range), std::move(findings)};
}

Answer AnswerFindings(Call& call) { return {FindingsBody(call, AskFindings(call))}; }

HintsResult AskHints(Call& call) {
  const Target& target = call.target();
  HintOptions options{.range = ParsePageRange(target)};
  options.by =
      target.Choice<HintRows>("by", {{"site", HintRows::kBySite}, {"line", HintRows::kByLine}}).value_or(options.by);
  if (const auto index = target.IndexOfChoice("outcome", {kHintOutcomeNames.begin(), kHintOutcomeNames.end()})) {
    options.outcome = static_cast<HintOutcome>(*index);
  }
  const Generation& generation = call.Open();
  const BuildOutcome& build = PrepareHints(call, generation);
  HintReport report = ReportHints(call.Ask(generation, HintScratchBytes), build, options);
  return {call.EnvelopeOf(generation, options.range), build, options, std::move(report)};
}

Answer AnswerHints(Call& call) {
  const auto [envelope, build, options, report] = AskHints(call);
  return {HintsJson(envelope, call.thresholds(), build, options.by, report)};
}

Answer AnswerFunction(Call& call) {
  const FunctionRef function = ParseFunction(call.argument());
  const std::optional<Metric> sort = ParseMetric(call.target(), "sort");
  const PageRange range = ParsePageRange(call.target());
  const Generation& generation = call.Open();
  const Metric order = OrderOf(generation, sort);
  const Question question = call.Ask(generation);
  const Guid guid = call.RequireFunction(generation, function);
  return {FunctionJson(call.EnvelopeOf(generation, range), guid, ReportFunction(question, guid, order, range))};
}

Answer AnswerContexts(Call& call) { return AnswerContextsQuery(call, ParseContextsQuery(call.target())); }

Answer AnswerContext(Call& call) {
  ContextsQuery query = ParseContextsQuery(call.target());
  query.id = ParseContextId(call.argument());
  return AnswerContextsQuery(call, query);
}

}  // namespace memprofd
