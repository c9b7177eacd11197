#include "server/cli/budget_output.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "proto-json/answers/units.h"
#include "server/cli/table.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxMarkdownBytes = 1'000'000;
// With these, the first table of the most budgets that a file may have still fits.
constexpr std::size_t kMaxClippedNameBytes = 200;
constexpr std::size_t kMinWarningsShown = 10;

// How a format sets a user's words apart from ours.
using Quote = std::string (*)(std::string_view);

std::string MarkdownName(std::string_view name) { return CodeSpan(Printable(name)); }
std::string ClippedMarkdownName(std::string_view name) {
  return CodeSpan(Clipped(Printable(name), kMaxClippedNameBytes));
}

// A table is split into cells before code spans count, so a bar is escaped even inside one.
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

std::string BudgetLabel(const Budget& budget, Quote quote) {
  if (!budget.name.empty()) return quote(budget.name);
  if (budget.selector == Budget::kWhole) return "whole profile";
  return fmt::format("{} {}{}", NameOf(budget.selector), quote(budget.subject), budget.is_self ? " (self)" : "");
}

std::string GrowthCell(std::uint64_t base, std::uint64_t value) {
  if (base == value) return "0%";
  if (base == 0) return "from 0";
  return fmt::format("{:+.1f}%",
                     100 * (static_cast<double>(value) - static_cast<double>(base)) / static_cast<double>(base));
}

std::vector<TableRow> ResultRows(const BudgetReport& report, Quote quote) {
  std::vector<TableRow> rows = {{"result", "metric", "now", "max"}};
  if (!report.base.empty()) rows[0].insert(rows[0].end(), {"base", "change", "allowed"});
  rows[0].emplace_back("budget");
  for (const BudgetResult& result : report.results) {
    const MetricTraits& metric = TraitsOf(result.budget.metric);
    TableRow& row = rows.emplace_back(TableRow{result.is_exceeded() ? "EXCEEDED" : "ok", std::string(metric.name),
                                               Cell(result.value, metric.unit), Cell(result.budget.max, metric.unit)});
    if (result.base) {
      row.insert(row.end(), {result.base->has_subject ? Cell(result.base->value, metric.unit) : "absent",
                             GrowthCell(result.base->value, result.value), Cell(result.growth_limit, metric.unit)});
    }
    row.push_back(BudgetLabel(result.budget, quote));
  }
  return rows;
}

// Rounded figures can look alike, so this says by how much.
std::string Excess(const BudgetResult& result, Quote quote) {
  const MetricTraits& metric = TraitsOf(result.budget.metric);
  std::vector<std::string> parts;
  if (result.exceeds_max()) parts.push_back(Cell(result.value - *result.budget.max, metric.unit) + " over max");
  if (result.exceeds_growth())
    parts.push_back(Cell(result.value - *result.growth_limit, metric.unit) + " over max_growth");
  return fmt::format("{}: {} of {} is {}.{}\n", quote(result.budget.origin), metric.name,
                     BudgetLabel(result.budget, quote), fmt::join(parts, " and "),
                     result.lines.empty()     ? ""
                     : result.lines[0].growth ? " The lines that grew most:"
                                              : " The largest lines:");
}

std::vector<TableRow> LineRows(const BudgetResult& result, Quote quote) {
  const Unit unit = TraitsOf(result.budget.metric).unit;
  std::vector<TableRow> rows = {{"now", "change", "line"}};
  for (const BudgetLine& line : result.lines) {
    rows.push_back({Cell(line.value, unit), "+" + Cell(line.growth, unit),
                    quote(PlaceCell(line.place, GroupBy::kLine, line.symbol)) + MatchNote(false, line.is_unsure)});
  }
  if (!result.lines[0].growth) {
    for (TableRow& row : rows) row.erase(row.begin() + 1);
  }
  return rows;
}

std::string Headline(const BudgetReport& report, Quote quote) {
  const std::string all = Counted(report.results.size(), "budget");
  std::string text =
      fmt::format("{} {}", quote(report.profile),
                  report.exceeded() == 0 ? "keeps " + all : fmt::format("exceeds {} of {}", report.exceeded(), all));
  if (report.base.empty()) return text;
  const Scale scale = report.results[0].base->scale;
  return fmt::format("{}, against {}{}", text, quote(report.base),
                     report.is_normalized ? " scaled to the same totals"
                     : scale.is_one()     ? ""
                                          : fmt::format(" times {:g}", scale.factor()));
}

// Only the first `max_details` exceeded budgets get their lines.
template <typename WriteTable>
std::string BudgetPage(const BudgetReport& report, Quote quote, WriteTable write_table,
                       std::size_t max_details = SIZE_MAX) {
  std::vector<std::string> blocks = {Headline(report, quote) + '\n', write_table(ResultRows(report, quote))};
  std::size_t exceeded = 0;
  for (const BudgetResult& result : report.results) {
    if (!result.is_exceeded() || exceeded++ >= max_details) continue;
    blocks.push_back(Excess(result, quote));
    if (!result.lines.empty()) blocks.push_back(write_table(LineRows(result, quote)));
  }
  if (std::ranges::any_of(report.results, &BudgetResult::is_estimate)) {
    blocks.emplace_back("byte_seconds is size times lifetime, an estimate.\n");
  }
  const std::size_t warnings = std::min(report.warnings.size(), std::max(max_details, kMinWarningsShown));
  for (const std::string& warning : std::span(report.warnings).first(warnings)) {
    blocks.push_back("Warning: " + quote(warning) + '\n');
  }
  if (exceeded > max_details || warnings < report.warnings.size()) {
    blocks.emplace_back("Further details are left out for their size; --format text has them all.\n");
  }
  return fmt::format("{}", fmt::join(blocks, "\n"));
}

nlohmann::json OrNull(std::string_view text) { return text.empty() ? nlohmann::json() : nlohmann::json(text); }

template <typename T>
nlohmann::json OrNull(const std::optional<T>& value) {
  return value ? nlohmann::json(*value) : nlohmann::json();
}

nlohmann::json LineJson(const BudgetLine& line) {
  static const FunctionSymbol unresolved;
  const FunctionSymbol& symbol = line.symbol != nullptr ? *line.symbol : unresolved;
  return {{"guid", Hex(line.place.guid)},
          {"line_offset", line.place.line_offset},
          {"name", OrNull(symbol.name)},
          {"short_name", OrNull(symbol.short_name)},
          {"file", OrNull(symbol.FileAt(line.place.line_offset))},
          {"line", OrNull(symbol.LineAt(line.place.line_offset))},
          {"value", line.value},
          {"growth", OrNull(line.growth)},
          {"unsure", line.is_unsure}};
}

nlohmann::json ResultJson(const BudgetResult& result) {
  using nlohmann::json;
  const Budget& budget = result.budget;
  json entry = {{"origin", budget.origin},
                {"name", OrNull(budget.name)},
                {"metric", NameOf(budget.metric)},
                {"scope", budget.is_self ? "self" : "total"},
                {"max", OrNull(budget.max)},
                {"value", result.value},
                {"growth_limit", OrNull(result.growth_limit)},
                {"exceeded", json::array()},
                {"lines", json::array()}};
  for (const Budget::Selector selector : {Budget::kFunction, Budget::kFile, Budget::kFocus, Budget::kDataType}) {
    entry[std::string(NameOf(selector))] = selector == budget.selector ? json(budget.subject) : json();
  }
  entry["base"] = result.base ? json(result.base->value) : json();
  entry["base_scale"] = result.base ? json(result.base->scale.factor()) : json();
  entry["in_base"] = result.base ? json(result.base->has_subject) : json();
  if (result.exceeds_max()) entry["exceeded"].push_back("max");
  if (result.exceeds_growth()) entry["exceeded"].push_back("max_growth");
  for (const BudgetLine& line : result.lines) entry["lines"].push_back(LineJson(line));
  return entry;
}

}  // namespace

std::string BudgetText(const BudgetReport& report) { return BudgetPage(report, Printable, Aligned); }

std::string BudgetMarkdown(const BudgetReport& report) {
  std::string page = BudgetPage(report, MarkdownName, MarkdownTable);
  for (std::size_t details = report.results.size(); page.size() > kMaxMarkdownBytes && details > 0; details /= 2) {
    page = BudgetPage(report, ClippedMarkdownName, MarkdownTable, details);
  }
  return "### " + page;
}

std::string BudgetJson(const BudgetReport& report) {
  nlohmann::json document = {{"profile", report.profile},
                             {"base", OrNull(report.base)},
                             {"normalize", report.is_normalized},
                             {"warnings", report.warnings},
                             {"exceeded", report.exceeded()}};
  for (const BudgetResult& result : report.results) document["budgets"].push_back(ResultJson(result));
  return document.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

}  // namespace memprofd
