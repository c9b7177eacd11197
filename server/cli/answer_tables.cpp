#include "server/cli/answer_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "proto-json/answers/units.h"
#include "server/cli/logging.h"
#include "server/cli/table.h"

namespace memprofd {
namespace {

using Json = nlohmann::json;

const Json& FigureOf(const Json& totals, const MetricTraits& metric) { return totals.at(std::string(metric.name)); }

// The sorted metric has three columns. Each other one that is primary and known has one after them.
class RankingWriter {
 public:
  explicit RankingWriter(const Json& answer)
      : answer_(answer), is_diff_(answer.contains("base")), sort_(MetricNamed(answer["sort"])) {
    const Json& known = is_diff_ ? answer["totals"]["delta"] : answer["totals"];
    for (const MetricTraits& metric : kMetrics) {
      if (metric.is_primary && &metric != &sort_ && !FigureOf(known, metric).is_null()) others_.push_back(&metric);
    }
  }

  std::string Write() {
    AddHeadings();
    for (const Json& row : answer_["rows"]) {
      if (!is_diff_) AddRanked(row["self"], row["total"], PlaceCell(row));
      if (is_diff_ && HasChanged(row)) AddChange(row, PlaceCell(row) + MatchNote(row));
    }
    const std::size_t shown = rows_.size() - 1;
    const Json& stackless = answer_["unattributed"];
    if (is_diff_ ? HasChanged(stackless) : stackless["contexts"] != 0) AddSum(stackless, "(no stack)");
    AddSum(answer_["totals"],
           fmt::format("(all; {} of {} rows shown{})", HumanCount(shown), Cell(answer_["count"], Unit::kCount),
                       is_diff_ ? "; unchanged ones are left out" : ""));
    const auto is_estimate = [](const MetricTraits* metric) { return metric->unit == Unit::kByteSeconds; };
    const bool has_estimate = is_estimate(&sort_) || std::ranges::any_of(others_, is_estimate);
    const double scale = answer_.value("base_scale", 1.0);
    return Aligned(rows_) + (scale != 1 ? fmt::format("The base is multiplied by {:g}.\n", scale) : "") +
           (has_estimate ? "held~ is size times lifetime, an estimate.\n" : "");
  }

 private:
  // Lifetimes differ from run to run, so they count only when they are what is asked.
  bool HasChanged(const Json& change) const {
    const auto differs = [](const Json& delta) { return !delta.is_null() && delta != 0; };
    const Json& delta = change["delta"];
    return differs(FigureOf(delta, sort_)) || differs(delta["total_size"]) || differs(delta["alloc_count"]);
  }

  void AddHeadings() {
    TableRow& row = rows_.emplace_back(TableRow{fmt::format("{} {}", is_diff_ ? "base" : "self", sort_.column),
                                                is_diff_ ? "new" : "total", is_diff_ ? "change" : "share"});
    for (const MetricTraits* metric : others_) row.emplace_back(metric->column);
    row.push_back(answer_["by"]);
  }

  void AddRanked(const Json& self, const Json& total, std::string place) {
    const Json& ranked = answer_["scope"] == "self" ? self : total;
    TableRow& row =
        rows_.emplace_back(TableRow{Cell(FigureOf(self, sort_), sort_.unit), Cell(FigureOf(total, sort_), sort_.unit),
                                    ShareCell(FigureOf(ranked, sort_), FigureOf(answer_["totals"], sort_))});
    for (const MetricTraits* metric : others_) row.push_back(Cell(FigureOf(ranked, *metric), metric->unit));
    row.push_back(std::move(place));
  }

  void AddChange(const Json& change, std::string place) {
    const Json& delta = change["delta"];
    TableRow& row = rows_.emplace_back(TableRow{Cell(FigureOf(change["base"], sort_), sort_.unit),
                                                Cell(FigureOf(change["new"], sort_), sort_.unit),
                                                ChangeCell(FigureOf(delta, sort_), sort_.unit)});
    for (const MetricTraits* metric : others_) row.push_back(ChangeCell(FigureOf(delta, *metric), metric->unit));
    row.push_back(std::move(place));
  }

  void AddSum(const Json& sum, std::string label) {
    is_diff_ ? AddChange(sum, std::move(label)) : AddRanked(sum, sum, std::move(label));
  }

  const Json& answer_;
  const bool is_diff_;
  const MetricTraits& sort_;
  std::vector<const MetricTraits*> others_;
  std::vector<TableRow> rows_;
};

}  // namespace

std::string SummaryTable(const nlohmann::json& answer) {
  const Json& totals = answer["totals"];
  std::vector<TableRow> rows;
  for (const MetricTraits& metric : kMetrics) {
    const Json& figure = FigureOf(totals, metric);
    rows.push_back({Cell(figure, metric.unit),
                    fmt::format("{}{}", metric.title, figure.is_null() ? ": not in this profile's schema" : "")});
  }
  rows.push_back({Cell(totals["contexts"], Unit::kCount), "Contexts"});
  if (!answer["mean_live_size"].is_null()) {
    rows.push_back({Cell(answer["mean_live_size"], Unit::kBytes),
                    fmt::format("Live on average over {:g} s (estimate)", answer["duration"].get<double>())});
  }
  return Aligned(rows);
}

std::string_view FilterClause(const nlohmann::json& answer) {
  return answer.value("is_filtered", false) ? "that passes the filters " : "";
}

std::string RankingTable(const nlohmann::json& answer) { return RankingWriter(answer).Write(); }

std::string FindingsTable(const nlohmann::json& answer) {
  const std::string hide = answer["suggested_hide"].is_null() ? "" : answer["suggested_hide"].get<std::string>();
  std::vector<TableRow> rows;
  for (const Json& finding : answer["findings"]) {
    rows.push_back({finding["kind"], PlaceCell(finding)});
    rows.push_back({"", finding["summary"]});
    // The advice to hide wrappers comes once, at the end.
    const std::string advice = finding["advice"];
    if (hide.empty() || !advice.ends_with(hide)) rows.push_back({"", advice});
  }
  std::string text =
      answer["count"] == 0 ? fmt::format("No line {}stands out.\n", FilterClause(answer)) : Aligned(rows);
  if (const auto left = answer["count"].get<std::size_t>() - answer["findings"].size(); left > 0) {
    text += fmt::format("({} not shown)\n", Counted(left, "finding"));
  }
  if (!hide.empty()) {
    text += fmt::format("Wrappers take nearly everything. Add --hide {}, or set hide in a settings file.\n",
                        Printable(ShellQuoted(hide)));
  }
  if (const auto kinds = answer["unavailable"].get<std::vector<std::string>>(); !kinds.empty()) {
    text += fmt::format("This profile cannot show: {}. One from 'memprofd record' and clang 16 or later can.\n",
                        fmt::join(kinds, ", "));
  }
  return text;
}

}  // namespace memprofd
