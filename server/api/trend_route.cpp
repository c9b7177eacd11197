#include <algorithm>

#include "proto-json/answers/answers.h"
#include "server/api/results.h"
#include "server/api/route.h"
#include "server/api/series_request.h"
#include "server/api/trend_reader.h"

namespace memprofd {
namespace {

// Of the files' names, sizes and times, which replicas share.
std::string RevisionOf(std::span<const SeriesMember> members) {
  std::uint64_t hash = 0;
  for (const SeriesMember& member : members) {
    const FileStamp file = member.stamp.value_or(FileStamp());
    hash = Mix(Mix(Mix(hash, std::hash<std::string>()(member.name())), file.size),
               static_cast<std::uint64_t>(file.modified_ns));
  }
  return fmt::format("{:x}", hash);
}

bool HasNames(const TrendPoint& point) { return point.sample != nullptr && point.sample->fit(); }

template <typename Is>
void WarnOf(std::vector<std::string>& warnings, std::span<const TrendPoint> points, Is is, std::string_view what) {
  const auto count = std::ranges::count_if(points, is);
  if (count == 0) return;
  warnings.push_back(fmt::format("profile '{}'{}: {}", std::ranges::find_if(points, is)->profile,
                                 count > 1 ? fmt::format(" and {} more", count - 1) : "", what));
}

// Without names a profile cannot hide system frames, so its bytes would land on other rows than its neighbours' do.
void MarkComparablePoints(std::span<TrendPoint> points, const Filter& filter, std::vector<std::string>& warnings) {
  const bool has_names = std::ranges::any_of(points, HasNames);
  const bool hides_by_name = std::ranges::any_of(filter.hide, &FunctionPattern::IsAboutNames);
  const bool needs_names = has_names && (!filter.show_system || hides_by_name);
  for (TrendPoint& point : points) point.has_places = needs_names ? HasNames(point) : point.sample != nullptr;
  const auto is_unnamed = [](const TrendPoint& point) { return point.sample != nullptr && !HasNames(point); };
  if (has_names) {
    WarnOf(warnings, points, is_unnamed,
           needs_names ? "no names, so the rows have no values there; add symbols, or show system frames (system=show)"
                       : "no names, so places are matched there by GUID and line offset alone");
  } else if (hides_by_name) {
    warnings.emplace_back("hide cannot match a name or a file, because the profiles have only GUIDs");
  }
}

}  // namespace

TrendResult AskTrend(Call& call) {
  const Target& target = call.target();
  const SeriesQuery query = ParseSeries(target);
  const PageRange range = ParsePageRange(target);
  Ranking ranking = ParseRanking(target);
  ranking.metric = ParseMetric(target, "metric").value_or(ranking.metric);
  const bool has_rows = target.Text("by").has_value();
  const std::vector<SeriesMember> members = SelectSeries(call.services().catalog, query);
  const std::string revision = RevisionOf(members);
  if (target.Text("revision").value_or(revision) != revision) {
    Fail(ErrorCode::kProfileChanged, "the profiles have changed since the first page; start again without revision");
  }

  std::vector<TrendPoint> points = TrendReader(call, has_rows ? std::optional(ranking) : std::nullopt).Read(members);
  std::vector<std::string> warnings;
  if (!target.Text("order") && !FileTimesAgreeWithNames(members)) {
    warnings.emplace_back(
        "the names and the files' times disagree about the order, and this goes by the times; if the files were "
        "copied, go by name (order=name), and otherwise say order=time");
  }
  const auto is_gap = [](const TrendPoint& point) { return point.sample == nullptr; };
  if (const auto gap = std::ranges::find_if(points, is_gap); gap != points.end()) {
    WarnOf(warnings, points, is_gap, fmt::format("a gap in the series; for '{}', {}", gap->profile, gap->problem));
  }
  WarnOf(
      warnings, points,
      [](const TrendPoint& point) { return HasNames(point) && point.sample->fit() >= Verdict::kStale; },
      "the symbols are of another build, so names and lines may be wrong; keep NAME.symbols.json beside each profile");
  const auto is_recorded = [](const TrendPoint& point) {
    return point.sample && point.sample->metrics().is_recorded();
  };
  if (std::ranges::any_of(points, is_recorded)) {
    WarnOf(
        warnings, points, [&](const TrendPoint& point) { return point.sample && !is_recorded(point); },
        kMissesLibraryBytes);
  }
  if (has_rows) MarkComparablePoints(points, call.filter(), warnings);
  call.Warn(warnings);

  std::optional<Page<TrendRow>> rows;
  if (has_rows) rows = RankTrend(points, ranking.metric, range, call.stop());
  return {query.is_by_name, ranking, range, revision, std::move(points), std::move(rows), std::move(warnings)};
}

Answer AnswerTrend(Call& call) {
  const TrendResult trend = AskTrend(call);
  const Schema no_schema;
  const SymbolTable no_symbols({});
  const auto link_to_page = [&](std::uint64_t offset) {
    return call.target().With({{"offset", std::to_string(offset)}, {"revision", trend.revision}});
  };
  const Envelope envelope{trend.points.back().profile,
                          no_schema,
                          MetricSet(),
                          std::ranges::any_of(trend.points, HasNames) ? &no_symbols : nullptr,
                          trend.range,
                          link_to_page,
                          trend.warnings};
  return {TrendJson(envelope, trend.is_by_name, trend.ranking, trend.points, trend.rows ? &*trend.rows : nullptr)};
}

}  // namespace memprofd
