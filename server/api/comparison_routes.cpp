#include "core/base/text.h"
#include "core/compare/diff_functions.h"
#include "core/query/selection.h"
#include "proto-json/answers/answers.h"
#include "server/api/results.h"
#include "server/api/route.h"

namespace memprofd {
namespace {

// `nullopt` means normalize=true.
std::optional<Scale> ParseBaseScale(const Target& target) {
  const std::optional<double> factor = target.Number("base_scale");
  const bool is_normalized = target.Flag("normalize");
  if (factor == 0.0) Fail(ErrorCode::kBadRequest, "base_scale takes a number above 0, such as 3 or 0.5");
  if (factor && is_normalized) Fail(ErrorCode::kBadRequest, "give base_scale or normalize, not both");
  if (factor || is_normalized) target.Required("base", "NAME, with a name from /profiles");
  return is_normalized ? std::nullopt : std::optional(Scale(factor.value_or(1)));
}

// A GUID that no profile has gives an empty graph, but a name has to be found.
std::vector<Guid> ZoomPath(const Call& call) {
  std::vector<Guid> path;
  for (const std::string_view step : SplitWords(call.target().Text("zoom").value_or(""), ',')) {
    const FunctionRef function = ParseFunction(step);
    const bool is_known = std::ranges::any_of(call.used(), [&](const UsedProfile& used) {
      return used.generation->profile().Functions(call.stop()).Find(function.guid).has_value();
    });
    try {
      path.push_back(call.Resolve(*call.used().front().generation, function, is_known));
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kNotFound || call.used().size() == 1) throw;
      path.push_back(call.Resolve(*call.used().back().generation, function, is_known));
    }
  }
  return path;
}

// Pairs the two, and gives what the base is multiplied by.
Scale PrepareComparison(Question& base, Question& current, std::optional<Scale> asked, Metric metric) {
  PairFunctions(base, current);
  return asked ? *asked : Scale::Between(Selection(base).Sum(), Selection(current).Sum(), metric);
}

}  // namespace

DiffResult AskDiff(Call& call) {
  const std::string base_name = call.target().Required("base", "previous, or with a name from /profiles");
  const std::optional<Scale> asked_scale = ParseBaseScale(call.target());
  const Ranking ranking = ParseRanking(call.target());
  const PageRange range = ParsePageRange(call.target());
  const Generation& generation = call.Open();
  const Generation& base = call.OpenBase(base_name);
  Question after = call.AskRanked(generation, ranking);
  Question before = call.AskRanked(base, ranking);
  const Scale scale = PrepareComparison(before, after, asked_scale, ranking.metric);
  return {call.EnvelopeOf(base), call.EnvelopeOf(generation, range), ranking,
          CompareProfiles(before, after, ranking, range, scale)};
}

Answer AnswerDiff(Call& call) {
  const auto [base, current, ranking, diff] = AskDiff(call);
  return {DiffJson(current, base, ranking, diff)};
}

Answer AnswerFlame(Call& call) {
  const Target& target = call.target();
  const FlameFormat format =
      target.Choice<FlameFormat>("format", {{"tree", FlameFormat::kTree}, {"rows", FlameFormat::kRows}})
          .value_or(FlameFormat::kTree);
  FlameOptions options = ParseFlameOptions(target);
  const std::optional<Scale> asked_scale = ParseBaseScale(target);
  const Generation& generation = call.Open();
  RequireMetric(generation, options.metric);
  const std::string_view base_name = target.Text("base").value_or("");
  const Generation* base = base_name.empty() ? nullptr : &call.OpenBase(base_name);
  Question question = call.Ask(generation, FlameScratchBytes);
  const Envelope envelope = call.EnvelopeOf(generation);
  options.zoom = ZoomPath(call);
  if (base == nullptr) return {FlameJson(envelope, nullptr, BuildFlame(question, nullptr, options), options, format)};
  Question before = call.AskRanked(*base, {.metric = options.metric});
  options.base_scale = PrepareComparison(before, question, asked_scale, options.metric);
  const Envelope base_envelope = call.EnvelopeOf(*base);
  return {FlameJson(envelope, &base_envelope, BuildFlame(question, &before, options), options, format)};
}

}  // namespace memprofd
