#include <fmt/format.h>

#include <algorithm>

#include "proto-json/answers/units.h"
#include "server/api/results.h"
#include "server/cli/table.h"
#include "server/cli/tables.h"

// In both tables the sorted metric has three columns, and each other primary metric that is not all zero has one
// after them.
namespace memprofd {
namespace {

std::vector<Metric> OtherColumns(Metric sorted, const MetricSet& base, const MetricSet& current, const Change& totals) {
  std::vector<Metric> others;
  for (const Metric metric : kAllMetrics) {
    if (totals.base[metric] == 0 && totals.current[metric] == 0) continue;
    if (TraitsOf(metric).is_primary && metric != sorted && base.Has(metric) && current.Has(metric))
      others.push_back(metric);
  }
  return others;
}

TableRow Headings(TableRow first, std::span<const Metric> others, GroupBy by, const MetricSet& metrics) {
  for (const Metric metric : others) first.push_back(metrics.ColumnOf(metric));
  first.emplace_back(NameOf(by));
  return first;
}

std::string_view FootnoteFor(Metric sorted, std::span<const Metric> others, const MetricSet& metrics) {
  if (metrics.is_recorded()) return "";
  return sorted == Metric::kByteSeconds || std::ranges::count(others, Metric::kByteSeconds) != 0 ? kHeldFootnote : "";
}

}  // namespace

std::string TopTable(Call& call, const TableOptions& options) {
  const TopResult result = AskTop(call);
  const Ranking& ranking = result.ranking;
  const RankedPlaces& top = result.top;
  const MetricSet& metrics = result.envelope.metrics;
  const Metric sorted = ranking.metric;
  const std::vector<Metric> others = OtherColumns(sorted, metrics, metrics, {top.totals, top.totals});
  std::vector<TableRow> rows = {
      Headings({fmt::format("self {}", metrics.ColumnOf(sorted)), "total", "share"}, others, ranking.by, metrics)};
  const auto add_row = [&](const SelfAndTotal& totals, std::string place) {
    const Totals& ranked = totals[ranking.scope];
    const Unit unit = TraitsOf(sorted).unit;
    TableRow& row = rows.emplace_back(TableRow{Cell(totals.self[sorted], unit), Cell(totals.total[sorted], unit),
                                               HumanShare(ranked[sorted], top.totals[sorted])});
    for (const Metric metric : others) row.push_back(Cell(ranked[metric], TraitsOf(metric).unit));
    row.push_back(std::move(place));
  };
  for (const PlaceRow& row : top.page.rows) {
    add_row(row.totals, PlaceCell(row.place, ranking.by, result.envelope.SymbolOf(row.place.guid)));
    AddStackRows(rows, call.Ask(call.Open()), row.place, ranking, options.stacks);
  }
  if (top.unattributed.contexts != 0) add_row({top.unattributed, top.unattributed}, "(no stack)");
  add_row({top.totals, top.totals},
          fmt::format("(all; {} of {} rows shown)", HumanCount(top.page.rows.size()), HumanCount(top.page.count)));
  return Aligned(rows).append(FootnoteFor(sorted, others, metrics));
}

std::string DiffTable(Call& call, const TableOptions& options) {
  const DiffResult result = AskDiff(call);
  const Diff& diff = result.diff;
  const Metric sorted = result.ranking.metric;
  const GroupBy by = result.ranking.by;
  // A change is an estimate if either side is.
  const MetricSet& metrics = result.base.metrics.is_recorded() ? result.current.metrics : result.base.metrics;
  const std::vector<Metric> others = OtherColumns(sorted, result.base.metrics, result.current.metrics, diff.totals);
  std::vector<TableRow> rows = {
      Headings({fmt::format("base {}", metrics.ColumnOf(sorted)), "new", "change"}, others, by, metrics)};
  const auto add_row = [&](const Change& change, std::string place) {
    const auto change_in = [&](Metric metric) {
      return ChangeCell(Delta(change.base[metric], change.current[metric]), TraitsOf(metric).unit);
    };
    const Unit unit = TraitsOf(sorted).unit;
    TableRow& row = rows.emplace_back(
        TableRow{Cell(change.base[sorted], unit), Cell(change.current[sorted], unit), change_in(sorted)});
    for (const Metric metric : others) row.push_back(change_in(metric));
    row.push_back(std::move(place));
  };
  // Lifetimes differ from run to run, so they count only when the table is sorted by them.
  const auto has_changed = [&](const Change& change) {
    return std::ranges::any_of(
        std::array{sorted, Metric::kTotalSize, Metric::kAllocCount, Metric::kPeakSize, Metric::kLiveSize},
        [&](Metric metric) {
          return result.base.metrics.Has(metric) && result.current.metrics.Has(metric) &&
                 change.base[metric] != change.current[metric];
        });
  };
  std::size_t shown = 0;
  for (const DiffRow& row : diff.page.rows) {
    if (!has_changed(row.change)) continue;
    const Place& place = row.current ? *row.current : *row.base;
    const FunctionSymbol* symbol = row.current ? result.current.SymbolOf(place.guid) : nullptr;
    if (symbol == nullptr && row.base) symbol = result.base.SymbolOf(place.guid);
    add_row(row.change, PlaceCell(place, by, symbol) + MatchNote(!row.current, row.is_unsure));
    ++shown;
    // What is gone has its stacks in the base.
    const bool is_gone = row.base && (!row.current || row.change.current[sorted] == 0);
    const Generation& side = *(is_gone ? call.used().back() : call.used().front()).generation;
    AddStackRows(rows, call.Ask(side), is_gone ? *row.base : place, result.ranking, options.stacks);
  }
  if (has_changed(diff.unattributed)) add_row(diff.unattributed, "(no stack)");
  add_row(diff.totals, fmt::format("(all; {} of {} rows shown; unchanged ones are left out)", HumanCount(shown),
                                   HumanCount(diff.page.count)));
  std::string text = Aligned(rows);
  if (!diff.base_scale.is_one()) text += fmt::format("The base is multiplied by {:g}.\n", diff.base_scale.factor());
  return text.append(FootnoteFor(sorted, others, metrics));
}

}  // namespace memprofd
