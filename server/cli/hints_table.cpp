#include "server/cli/answer_tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/model/hint.h"
#include "proto-json/answers/units.h"
#include "server/cli/table.h"

namespace memprofd {
namespace {

constexpr std::size_t kRemedyWidth = 80;
constexpr std::size_t kClonesNamed = 3;

std::string FunnelTable(const nlohmann::json& totals) {
  constexpr std::array<std::pair<const char*, const char*>, 5> kSteps = {{
      {"compiler_cold_size", "Cold by the compiler's rule, which takes one observation of each context"},
      {"at_most_size", "Can be hinted, at most"},
      {"matched_size", "Matched by the compiler"},
      {"reported_size", "Reported as hinted"},
      {"hinted_size", "Hinted in the binary"},
  }};
  std::vector<TableRow> rows = {{Cell(totals["cold_size"], Unit::kBytes), "", "Cold"}};
  for (const auto& [key, title] : kSteps) {
    if (!totals.contains(key)) continue;
    rows.push_back({Cell(totals[key], Unit::kBytes), ShareCell(totals[key], totals["compiler_cold_size"]), title});
  }
  if (totals.contains("wrongly_cold_size")) {
    rows.push_back({Cell(totals["wrongly_cold_size"], Unit::kBytes), "", "Warm, but hinted cold"});
  }
  return Aligned(rows);
}

std::string RemedyTable(const nlohmann::json& stakes, const char* heading) {
  std::vector<TableRow> rows = {{"bytes", "contexts", heading, "remedy"}};
  for (const std::string_view name : kHintOutcomeNames) {
    const auto stake = stakes.find(name);
    if (stake == stakes.end() || stake->at("contexts") == 0) continue;
    TableRow row = {Cell(stake->at("size"), Unit::kBytes), Cell(stake->at("contexts"), Unit::kCount),
                    std::string(name)};
    for (std::string_view text = stake->at("remedy").get_ref<const std::string&>(); !text.empty();) {
      const std::string_view line =
          text.substr(0, text.size() > kRemedyWidth ? text.rfind(' ', kRemedyWidth) : text.size());
      row.emplace_back(line);
      rows.push_back(std::exchange(row, TableRow(row.size() - 1)));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
  }
  return rows.size() > 1 ? '\n' + Aligned(rows) : "";
}

std::string ClonesOf(const nlohmann::json& site) {
  std::vector<std::string> names;
  for (const nlohmann::json& function : site["clone"]) {
    const bool has_name = function.value("short_name", nlohmann::json()).is_string();
    if (names.size() < kClonesNamed) names.push_back(function[has_name ? "short_name" : "guid"]);
  }
  const std::size_t more = site["clone_count"].get<std::size_t>() - names.size();
  return fmt::format("  clones {}{}", fmt::join(names, ", "), more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string SiteTable(const nlohmann::json& answer) {
  const bool has_binary = answer["totals"].contains("hinted_size");
  const bool has_losses = answer.contains("losses");
  const char* const outcome = has_binary ? "hinted_size" : "reported_size";
  std::vector<TableRow> rows = {{"cold", "at most", "verdict", "depth"}};
  if (has_losses) rows[0].insert(rows[0].end(), {has_binary ? "hinted" : "reported", "loss"});
  rows[0].push_back(answer["by"]);
  const auto add_line = [&](std::string text) { rows.emplace_back(rows[0].size()).back() = std::move(text); };
  for (const nlohmann::json& site : answer["rows"]) {
    TableRow row = {Cell(site["cold_size"], Unit::kBytes), Cell(site["at_most_size"], Unit::kBytes), site["verdict"],
                    Cell(site["depth"], Unit::kCount)};
    if (has_losses)
      row.insert(row.end(), {Cell(site[outcome], Unit::kBytes), site["loss"].is_null() ? "-" : site["loss"]});
    row.push_back(PlaceCell(site));
    rows.push_back(std::move(row));
    if (PlaceCell(site["largest"]) != PlaceCell(site)) add_line("  largest from " + PlaceCell(site["largest"]));
    if (site["clone_count"] != 0) add_line(ClonesOf(site));
  }
  add_line(
      fmt::format("({} of {} rows shown)", HumanCount(answer["rows"].size()), Cell(answer["count"], Unit::kCount)));
  return Aligned(rows);
}

}  // namespace

std::string HintsTable(const nlohmann::json& answer) {
  if (answer["count"] == 0 && answer["totals"]["cold_size"] == 0) {
    const nlohmann::json& thresholds = answer["thresholds"];
    return fmt::format("Nothing {}is cold at --cold-lifetime {:g} and --cold-density {:g}.\n", FilterClause(answer),
                       thresholds["cold_lifetime"].get<double>(), thresholds["cold_density"].get<double>());
  }
  const bool has_losses = answer.contains("losses");
  return FunnelTable(answer["totals"]) +
         RemedyTable(answer[has_losses ? "losses" : "verdicts"], has_losses ? "loss" : "verdict") + '\n' +
         SiteTable(answer);
}

}  // namespace memprofd
