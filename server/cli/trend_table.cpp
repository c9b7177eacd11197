#include "server/cli/answer_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "proto-json/answers/units.h"
#include "server/cli/table.h"

namespace memprofd {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kMaxCourseCells = 30;

// Bars from 0 to the row's largest value. In a long series, a bar is the largest of neighbouring points.
std::string CourseCell(const Json& values) {
  constexpr std::array<std::string_view, 8> kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::vector<double> cells(std::min(values.size(), kMaxCourseCells), -1);
  for (std::size_t point = 0; point < values.size(); ++point) {
    double& cell = cells[point * cells.size() / values.size()];
    if (!values[point].is_null()) cell = std::max(cell, values[point].get<double>());
  }
  const double top = std::max(1.0, std::ranges::max(cells));
  std::string text;
  for (const double cell : cells) text += cell < 0 ? "·" : kBars[static_cast<std::size_t>(cell / top * 7)];
  return text;
}

std::string PointsTable(const Json& points, const MetricTraits& chosen) {
  std::vector<const MetricTraits*> shown = {&chosen};
  for (const MetricTraits& metric : kMetrics) {
    if (metric.is_primary && &metric != &chosen) shown.push_back(&metric);
  }
  std::vector<TableRow> rows = {{"modified"}};
  for (const MetricTraits* metric : shown) rows[0].emplace_back(metric->column);
  rows[0].emplace_back("profile");
  for (const Json& point : points) {
    TableRow& row = rows.emplace_back(TableRow{point["modified"].is_null() ? "-" : point["modified"]});
    const Json& totals = point["totals"];
    for (const MetricTraits* metric : shown) {
      row.push_back(Cell(totals.is_null() ? totals : totals[std::string(metric->name)], metric->unit));
    }
    row.push_back(point["profile"]);
    if (!point["problem"].is_null()) row.back() += fmt::format("  ({})", point["problem"].get<std::string>());
  }
  return Aligned(rows) + "held~ is size times lifetime, an estimate.\n";
}

std::string WhyNoChange(const Json& answer) {
  if (!answer.value("is_first_page", true)) return "No row from this offset on has changed.\n";
  const Json& rows = answer["rows"];
  const auto compared =
      rows.empty() ? std::ranges::count_if(answer["points"], [](const Json& one) { return !one["totals"].is_null(); })
                   : std::ranges::count_if(rows[0]["values"], [](const Json& value) { return !value.is_null(); });
  if (compared < 2) return "Nothing was compared: that takes two profiles with figures.\n";
  return fmt::format("No {} {}has changed in {}.\n", answer["by"].get<std::string>(), FilterClause(answer),
                     answer["metric"].get<std::string>());
}

}  // namespace

std::string TrendTable(const Json& answer) {
  const MetricTraits& metric = MetricNamed(answer["metric"]);
  std::vector<TableRow> rows = {{fmt::format("first {}", metric.column), "last", "change", "course", answer["by"]}};
  for (const Json& row : answer["rows"]) {
    std::vector<Json> known = row["values"];
    std::erase(known, Json());
    if (std::ranges::all_of(known, [&](const Json& value) { return value == known.front(); })) continue;
    rows.push_back({Cell(known.front(), metric.unit), Cell(known.back(), metric.unit),
                    ChangeCell(row["change"], metric.unit), CourseCell(row["values"]),
                    PlaceCell(row) + MatchNote(row)});
  }
  const std::size_t shown = rows.size() - 1;
  std::string text = PointsTable(answer["points"], metric) + '\n' + (shown > 0 ? Aligned(rows) : WhyNoChange(answer));
  // Unchanged rows come last, so after one of them there is nothing more to show.
  if (shown == answer["rows"].size() && !answer["next"].is_null()) {
    text += fmt::format("({} of {} rows shown)\n", HumanCount(shown), Cell(answer["count"], Unit::kCount));
  }
  return text;
}

}  // namespace memprofd
