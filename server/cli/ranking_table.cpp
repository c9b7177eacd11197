#include "server/cli/ranking_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "core/model/metric.h"
#include "proto-json/answers/units.h"
#include "server/cli/logging.h"

namespace memprofd {
namespace {

using TableRow = std::vector<std::string>;
using Wording = std::string (*)(std::uint64_t);

std::string Cell(const nlohmann::json& figure, Wording unit) {
  return figure.is_null() ? "-" : unit(figure.get<std::uint64_t>());
}

std::string ChangeCell(const nlohmann::json& figure, Wording unit) {
  if (figure.is_null()) return "-";
  const auto change = figure.get<std::int64_t>();
  const auto bits = static_cast<std::uint64_t>(change);
  return change == 0 ? "0" : change > 0 ? "+" + unit(bits) : "-" + unit(0 - bits);
}

std::string ShareCell(const nlohmann::json& part, const nlohmann::json& whole) {
  return part.is_null() ? "-" : HumanShare(part.get<std::uint64_t>(), whole.get<std::uint64_t>());
}

std::string PlaceCell(const nlohmann::json& row) {
  const auto text = [&](const char* key) {
    return row.value(key, nlohmann::json()).is_string() ? row.value(key, "") : "";
  };
  if (!row.contains("guid")) return text("file").empty() ? "(unknown file)" : text("file");
  std::string name = text("short_name").empty() ? text("guid") : text("short_name");
  if (!text("file").empty() && !row["line"].is_null()) {
    return fmt::format("{}  {}:{}", name, text("file"), row["line"].get<std::uint32_t>());
  }
  if (!row.contains("line_offset")) return name;
  // A call that the compiler gave no line has a negative offset.
  const auto offset = static_cast<std::int32_t>(row["line_offset"].get<std::uint32_t>());
  return offset < 0 ? name + "  line unknown" : fmt::format("{} {:+}", name, offset);
}

// The size has columns of its own. Each other metric gets one after them.
template <typename CellOf>
TableRow WithOtherMetrics(TableRow cells, CellOf cell_of) {
  for (const Metric metric : kAllMetrics) {
    if (metric == Metric::kTotalSize) continue;
    cells.push_back(cell_of(TraitsOf(metric), TraitsOf(metric).unit == Unit::kBytes ? HumanBytes : HumanCount));
  }
  return cells;
}

TableRow Headings(bool is_diff) {
  TableRow cells = WithOtherMetrics(is_diff ? TableRow{"base", "new", "change"} : TableRow{"self", "total", "share"},
                                    [](const MetricTraits& metric, Wording) { return std::string(metric.column); });
  if (!is_diff) cells.emplace_back("contexts");
  return cells;
}

std::string DiffNote(const nlohmann::json& row) {
  return std::string(row.value("removed", false) ? "  (removed)" : "") +
         (row.value("unsure", false) ? "  (unsure match)" : "");
}

TableRow TopCells(const nlohmann::json& self, const nlohmann::json& total, const nlohmann::json& answer) {
  const nlohmann::json& ranked = answer["scope"] == "self" ? self : total;
  const std::string sort = answer["sort"];
  TableRow cells = WithOtherMetrics(
      {Cell(self["total_size"], HumanBytes), Cell(total["total_size"], HumanBytes),
       ShareCell(ranked[sort], answer["totals"][sort])},
      [&](const MetricTraits& metric, Wording unit) { return Cell(ranked[std::string(metric.name)], unit); });
  cells.push_back(Cell(ranked["contexts"], HumanCount));
  return cells;
}

TableRow DiffCells(const nlohmann::json& row) {
  const nlohmann::json& delta = row["delta"];
  return WithOtherMetrics(
      {Cell(row["base"]["total_size"], HumanBytes), Cell(row["new"]["total_size"], HumanBytes),
       ChangeCell(delta["total_size"], HumanBytes)},
      [&](const MetricTraits& metric, Wording unit) { return ChangeCell(delta[std::string(metric.name)], unit); });
}

// Figures align right; the last column is text.
std::string Aligned(const std::vector<TableRow>& rows) {
  std::vector<std::size_t> widths(rows.front().size() - 1);
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) text += fmt::format("{:>{}}  ", row[i], widths[i]);
    text += Printable(row.back()) + '\n';
  }
  return text;
}

}  // namespace

std::string RankingTable(std::string_view answer_json) {
  const nlohmann::json answer = nlohmann::json::parse(answer_json);
  const bool is_diff = answer.contains("base");
  std::vector<TableRow> rows;
  const auto add = [&](TableRow cells, std::string place) {
    rows.emplace_back(std::move(cells)).push_back(std::move(place));
  };
  const auto add_sum = [&](const nlohmann::json& sum, std::string label) {
    add(is_diff ? DiffCells(sum) : TopCells(sum, sum, answer), std::move(label));
  };
  add(Headings(is_diff), answer["by"]);
  for (const nlohmann::json& row : answer["rows"]) {
    add(is_diff ? DiffCells(row) : TopCells(row["self"], row["total"], answer), PlaceCell(row) + DiffNote(row));
  }
  const nlohmann::json& stackless = answer["unattributed"];
  if (is_diff ? stackless["base"]["contexts"] != 0 || stackless["new"]["contexts"] != 0 : stackless["contexts"] != 0) {
    add_sum(stackless, "(no stack)");
  }
  add_sum(answer["totals"], fmt::format("(all; {} of {} rows shown)", HumanCount(answer["rows"].size()),
                                        Cell(answer["count"], HumanCount)));
  return Aligned(rows);
}

}  // namespace memprofd
