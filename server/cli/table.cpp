#include "server/cli/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"
#include "proto-json/answers/units.h"

namespace memprofd {

std::string Cell(std::optional<std::uint64_t> figure, Unit unit) { return figure ? HumanAmount(*figure, unit) : "-"; }

std::string ChangeCell(std::int64_t change, Unit unit) {
  const auto bits = static_cast<std::uint64_t>(change);
  return change == 0 ? "0" : change > 0 ? "+" + HumanAmount(bits, unit) : "-" + HumanAmount(0 - bits, unit);
}

std::string PlaceCell(const Place& place, GroupBy by, const FunctionSymbol* symbol) {
  if (by == GroupBy::kFile) return std::string(place.name.empty() ? "(unknown file)" : place.name);
  if (by == GroupBy::kType) return std::string(place.name.empty() ? "(unknown type)" : place.name);
  std::string name = LabelOf(place.guid, symbol);
  if (const auto line = symbol != nullptr ? symbol->LineAt(place.line_offset) : std::nullopt) {
    const std::string_view file = by == GroupBy::kFunction ? symbol->file() : symbol->FileAt(place.line_offset);
    if (!file.empty()) return fmt::format("{}  {}:{}", name, file, *line);
  }
  // Code without debug information has a name, and nothing but offset 0.
  if (by == GroupBy::kFunction || (symbol != nullptr && place.line_offset == 0)) return name;
  // A call that the compiler gave no line has a negative offset.
  const auto offset = static_cast<std::int32_t>(place.line_offset);
  return offset < 0 ? name + "  line unknown" : fmt::format("{} {:+}", name, offset);
}

std::string MatchNote(bool is_removed, bool is_unsure) {
  return std::string(is_removed ? "  (removed)" : "") + (is_unsure ? "  (unsure match)" : "");
}

std::string_view FilterClause(const Filter& filter) { return filter.selects() ? "that passes the filters " : ""; }

std::string Aligned(const std::vector<TableRow>& rows) {
  if (rows.empty()) return {};
  const auto starts_character = [](unsigned char byte) { return (byte & 0xC0) != 0x80; };
  std::vector<std::ptrdiff_t> widths(rows.front().size() - 1);
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      widths[i] = std::max(widths[i], std::ranges::count_if(row[i], starts_character));
    }
  }
  std::string text;
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < widths.size(); ++i) text += fmt::format("{:>{}}  ", row[i], widths[i]);
    text += Printable(row.back()) + '\n';
  }
  return text;
}

}  // namespace memprofd
