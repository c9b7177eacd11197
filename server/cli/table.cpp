#include "server/cli/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "proto-json/answers/units.h"
#include "server/cli/logging.h"

namespace memprofd {

const MetricTraits& MetricNamed(const nlohmann::json& name) {
  return TraitsOf(ParseMetricName(name.get<std::string>()));
}

std::string Cell(const nlohmann::json& figure, Unit unit) {
  return figure.is_null() ? "-" : HumanAmount(figure.get<std::uint64_t>(), unit);
}

std::string ChangeCell(const nlohmann::json& figure, Unit unit) {
  if (figure.is_null()) return "-";
  const auto change = figure.get<std::int64_t>();
  const auto bits = static_cast<std::uint64_t>(change);
  return change == 0 ? "0" : change > 0 ? "+" + HumanAmount(bits, unit) : "-" + HumanAmount(0 - bits, unit);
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

std::string MatchNote(const nlohmann::json& row) {
  return std::string(row.value("removed", false) ? "  (removed)" : "") +
         (row.value("unsure", false) ? "  (unsure match)" : "");
}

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
