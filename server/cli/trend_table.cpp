#include "server/cli/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "proto-json/answers/units.h"
#include "server/api/results.h"
#include "server/cli/table.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxSparklineBars = 30;

// Bars from 0 to the row's largest value. In a long series, a bar is the largest of neighbouring points.
std::string Sparkline(std::span<const std::optional<std::uint64_t>> values) {
  constexpr std::array<std::string_view, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::vector<double> cells(std::min(values.size(), kMaxSparklineBars), -1);
  for (std::size_t point = 0; point < values.size(); ++point) {
    double& cell = cells[point * cells.size() / values.size()];
    if (values[point]) cell = std::max(cell, static_cast<double>(*values[point]));
  }
  const double top = std::max(1.0, std::ranges::max(cells));
  std::string text;
  for (const double cell : cells) text += cell < 0 ? "·" : kBars[static_cast<std::size_t>(cell / top * 7)];
  return text;
}

std::string PointsTable(std::span<const TrendPoint> points, Metric chosen) {
  const auto is_estimated = [](const TrendPoint& point) {
    return point.sample && !point.sample->metrics().is_recorded();
  };
  const MetricSet kind(Schema(), /*is_recorded=*/std::ranges::none_of(points, is_estimated));
  std::vector<Metric> shown = {chosen};
  for (const Metric metric : kAllMetrics) {
    const auto has_it = [&](const TrendPoint& point) {
      return point.sample && point.sample->metrics().Has(metric) && point.sample->totals()[metric] != 0;
    };
    if (TraitsOf(metric).is_primary && metric != chosen && std::ranges::any_of(points, has_it)) shown.push_back(metric);
  }
  std::vector<TableRow> rows = {{"time"}};
  for (const Metric metric : shown) rows[0].push_back(kind.ColumnOf(metric));
  rows[0].emplace_back("profile");
  for (const TrendPoint& point : points) {
    TableRow& row = rows.emplace_back(TableRow{point.time_ns ? IsoTime(*point.time_ns) : "-"});
    for (const Metric metric : shown) {
      const bool is_known = point.sample != nullptr && point.sample->metrics().Has(metric);
      row.push_back(is_known ? Cell(point.sample->totals()[metric], TraitsOf(metric).unit) : "-");
    }
    row.push_back(point.problem.empty() ? point.profile : fmt::format("{}  ({})", point.profile, point.problem));
  }
  return Aligned(rows).append(
      kind.is_recorded() || std::ranges::count(shown, Metric::kByteSeconds) == 0 ? "" : kHeldFootnote);
}

std::string WhyNoChange(const TrendResult& trend, const Filter& filter) {
  if (trend.range.offset > 0) return "No row from this offset on has changed.\n";
  const std::vector<TrendRow>& rows = trend.rows->rows;
  const auto compared =
      rows.empty() ? std::ranges::count_if(trend.points, [](const TrendPoint& one) { return one.sample != nullptr; })
                   : std::ranges::count_if(rows[0].values, [](const auto& value) { return value.has_value(); });
  if (compared < 2) return "Nothing was compared: that takes two profiles with figures.\n";
  return fmt::format("No {} {}has changed in {}.\n", NameOf(trend.ranking.by), FilterClause(filter),
                     NameOf(trend.ranking.metric));
}

}  // namespace

std::string TrendTable(Call& call, const TableOptions& /*options*/) {
  const TrendResult trend = AskTrend(call);
  const Page<TrendRow>& page = trend.rows.value();
  const MetricTraits& metric = TraitsOf(trend.ranking.metric);
  std::vector<TableRow> rows = {
      {fmt::format("first {}", metric.column), "last", "change", "course", std::string(NameOf(trend.ranking.by))}};
  for (const TrendRow& row : page.rows) {
    std::vector<std::optional<std::uint64_t>> known = row.values;
    std::erase(known, std::nullopt);
    if (std::ranges::all_of(known, [&](const auto& value) { return value == known.front(); })) continue;
    const FunctionSymbol* const symbol = row.owner->symbol ? &*row.owner->symbol : nullptr;
    rows.push_back({Cell(known.front(), metric.unit), Cell(known.back(), metric.unit),
                    ChangeCell(row.change, metric.unit), Sparkline(row.values),
                    PlaceCell(row.owner->PlaceAt(row.line_offset), trend.ranking.by, symbol) +
                        MatchNote(row.is_removed, row.is_unsure)});
  }
  const std::size_t shown = rows.size() - 1;
  std::string text = PointsTable(trend.points, trend.ranking.metric) + '\n' +
                     (shown > 0 ? Aligned(rows) : WhyNoChange(trend, call.filter()));
  // Unchanged rows come last, so after one of them there is nothing more to show.
  if (shown > 0 && shown == page.rows.size() && trend.range.offset + shown < page.count) {
    text += fmt::format("({} of {} rows shown)\n", HumanCount(shown), HumanCount(page.count));
  }
  return text;
}

}  // namespace memprofd
