#include "server/cli/budget_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "proto-json/answers/units.h"
#include "server/cli/logging.h"
#include "server/cli/table.h"

namespace memprofd {
namespace {

using Json = nlohmann::json;

// How a format sets a user's words apart from ours.
using Quote = std::string (*)(std::string_view);

// Nothing in a code span is markup, a link or a mention. A table splits its rows first, so there a bar is escaped.
std::string CodeSpan(std::string_view name) {
  const std::string text = Printable(name);
  std::string fence = "`";
  while (text.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", text);
}

std::string MarkdownRow(const TableRow& cells) {
  std::string text = "|";
  for (const std::string& cell : cells) {
    text += ' ';
    for (std::size_t at = 0; at < cell.size(); ++at) {
      // Renderers disagree on a backslash before an escaped bar, so that one is spelt as Printable would.
      text += cell[at] != '|' ? cell.substr(at, 1) : at > 0 && cell[at - 1] == '\\' ? "\\x7c" : "\\|";
    }
    text += " |";
  }
  return text + '\n';
}

// As Aligned, but with the column of text first.
std::string MarkdownTable(std::vector<TableRow> rows) {
  rows.insert(rows.begin() + 1, TableRow(rows.front().size(), "--:"))->back() = ":--";
  std::string text;
  for (TableRow& row : rows) {
    std::rotate(row.begin(), row.end() - 1, row.end());
    text += MarkdownRow(row);
  }
  return text;
}

Unit UnitOf(const Json& budget) { return MetricNamed(budget["metric"]).unit; }

std::string BudgetLabel(const Json& budget, Quote quote) {
  if (!budget["name"].is_null()) return quote(budget["name"].get<std::string>());
  for (const char* selector : {"function", "file", "focus"}) {
    if (budget[selector].is_null()) continue;
    return fmt::format("{} {}{}", selector, quote(budget[selector].get<std::string>()),
                       budget["scope"] == "self" ? " (self)" : "");
  }
  return "whole profile";
}

std::string GrowthCell(const Json& base, const Json& value) {
  if (base.is_null() || value.is_null()) return "-";
  if (base == value) return "0%";
  if (base == 0) return "from 0";
  return fmt::format("{:+.1f}%", 100 * (value.get<double>() - base.get<double>()) / base.get<double>());
}

std::vector<TableRow> VerdictRows(const Json& document, Quote quote) {
  const bool has_base = !document["base"].is_null();
  std::vector<TableRow> rows = {{"result", "metric", "now", "max"}};
  if (has_base) rows[0].insert(rows[0].end(), {"base", "change", "allowed"});
  rows[0].emplace_back("budget");
  for (const Json& budget : document["budgets"]) {
    const Unit unit = UnitOf(budget);
    TableRow& row = rows.emplace_back(TableRow{budget["exceeded"].empty() ? "ok" : "EXCEEDED", budget["metric"],
                                               Cell(budget["value"], unit), Cell(budget["max"], unit)});
    if (has_base) {
      row.insert(row.end(), {budget["in_base"] == true ? Cell(budget["base"], unit) : "absent",
                             GrowthCell(budget["base"], budget["value"]), Cell(budget["growth_limit"], unit)});
    }
    row.push_back(BudgetLabel(budget, quote));
  }
  return rows;
}

// Rounded figures can look alike, so this says by how much.
std::string Excess(const Json& budget, Quote quote) {
  std::vector<std::string> parts;
  for (const std::string key : budget["exceeded"]) {
    const auto limit = budget[key == "max" ? "max" : "growth_limit"].get<std::uint64_t>();
    parts.push_back(
        fmt::format("{} over {}", HumanAmount(budget["value"].get<std::uint64_t>() - limit, UnitOf(budget)), key));
  }
  const Json& lines = budget["lines"];
  return fmt::format("{}: {} of {} is {}.{}\n", quote(budget["origin"].get<std::string>()),
                     budget["metric"].get<std::string>(), BudgetLabel(budget, quote), fmt::join(parts, " and "),
                     lines.empty()                  ? ""
                     : lines[0]["growth"].is_null() ? " The largest lines:"
                                                    : " The lines that grew most:");
}

std::vector<TableRow> BlamedRows(const Json& budget, Quote quote) {
  std::vector<TableRow> rows = {{"now", "change", "line"}};
  for (const Json& line : budget["lines"]) {
    rows.push_back({Cell(line["value"], UnitOf(budget)), ChangeCell(line["growth"], UnitOf(budget)),
                    quote(PlaceCell(line)) + MatchNote(line)});
  }
  if (budget["lines"][0]["growth"].is_null()) {
    for (TableRow& row : rows) row.erase(row.begin() + 1);
  }
  return rows;
}

std::string Headline(const Json& document, Quote quote) {
  const std::string all = Counted(document["budgets"].size(), "budget");
  const auto exceeded = document["exceeded"].get<std::size_t>();
  std::string text = fmt::format("{} {}", quote(document["profile"].get<std::string>()),
                                 exceeded == 0 ? "keeps " + all : fmt::format("exceeds {} of {}", exceeded, all));
  if (document["base"].is_null()) return text;
  const auto scale = document["budgets"][0]["base_scale"].get<double>();
  return fmt::format("{}, against {}{}", text, quote(document["base"].get<std::string>()),
                     document["normalize"] == true ? " scaled to the same totals"
                     : scale == 1                  ? ""
                                                   : fmt::format(" times {:g}", scale));
}

template <typename WriteTable>
std::string BudgetPage(const Json& document, Quote quote, WriteTable write_table) {
  std::vector<std::string> blocks = {Headline(document, quote) + '\n', write_table(VerdictRows(document, quote))};
  for (const Json& budget : document["budgets"]) {
    if (!budget["exceeded"].empty()) blocks.push_back(Excess(budget, quote));
    if (!budget["lines"].empty()) blocks.push_back(write_table(BlamedRows(budget, quote)));
  }
  const auto is_estimate = [](const Json& budget) { return UnitOf(budget) == Unit::kByteSeconds; };
  if (std::ranges::any_of(document["budgets"], is_estimate)) {
    blocks.emplace_back("byte_seconds is size times lifetime, an estimate.\n");
  }
  for (const std::string warning : document["warnings"]) blocks.push_back("Warning: " + quote(warning) + '\n');
  return fmt::format("{}", fmt::join(blocks, "\n"));
}

}  // namespace

std::string BudgetText(const Json& document) { return BudgetPage(document, Printable, Aligned); }

std::string BudgetMarkdown(const Json& document) { return "### " + BudgetPage(document, CodeSpan, MarkdownTable); }

}  // namespace memprofd
