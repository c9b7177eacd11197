#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "core/base/text.h"
#include "proto-json/answers/units.h"
#include "proto-json/answers/wording.h"
#include "server/api/results.h"
#include "server/cli/table.h"
#include "server/cli/tables.h"

namespace memprofd {
namespace {

constexpr std::size_t kRemedyWidth = 80;
constexpr std::size_t kMaxNamedClones = 3;

std::string FunnelTable(const HintFunnel& funnel, const BuildOutcome& build) {
  std::vector<TableRow> rows = {{HumanBytes(funnel.cold_size), "", "Cold"}};
  const auto add_step = [&](std::uint64_t bytes, const char* title) {
    rows.push_back({HumanBytes(bytes), HumanShare(bytes, funnel.cold_size), title});
  };
  if (funnel.compiler_cold_size != funnel.cold_size) {
    add_step(funnel.compiler_cold_size, "Cold to the compiler, which goes by each context's largest observation");
  }
  add_step(funnel.at_most_size, "Can be hinted, at most");
  if (build.reported) {
    add_step(funnel.matched_size, "Matched by the compiler");
    if (!build.reported->has_matches) rows.back() = {"-", "-", rows.back().back()};
    add_step(funnel.reported_size, "Reported as hinted");
    if (!build.reported->has_verdicts()) rows.back() = {"-", "-", rows.back().back()};
  }
  if (build.followed) {
    add_step(funnel.hinted_size, "Hinted in the binary");
    rows.push_back({HumanBytes(funnel.wrongly_cold_size), "", "Warm, but hinted cold"});
  }
  return Aligned(rows);
}

std::string RemedyTable(const OutcomeTotals& totals, const char* heading) {
  std::vector<TableRow> rows = {{"bytes", "contexts", heading, "remedy"}};
  for (std::size_t index = 0; index < kHintOutcomeNames.size(); ++index) {
    const auto outcome = static_cast<HintOutcome>(index);
    if (totals[outcome].contexts == 0) continue;
    TableRow row = {HumanBytes(totals[outcome].size), HumanCount(totals[outcome].contexts),
                    std::string(NameOf(outcome))};
    for (std::string_view text = WordingOf(outcome).remedy; !text.empty();) {
      const std::string_view line =
          text.substr(0, text.size() > kRemedyWidth ? text.rfind(' ', kRemedyWidth) : text.size());
      row.emplace_back(line);
      rows.push_back(std::exchange(row, TableRow(row.size() - 1)));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
    }
  }
  return rows.size() > 1 ? fmt::format("\n{}--outcome NAME lists the lines of one {}.\n", Aligned(rows), heading) : "";
}

std::string ClonesOf(const HintRow& site, const Envelope& envelope) {
  std::vector<std::string> names;
  for (const Guid guid : site.clones) {
    if (names.size() < kMaxNamedClones) names.push_back(LabelOf(guid, envelope.SymbolOf(guid)));
  }
  const std::size_t more = site.clone_count - names.size();
  return fmt::format("  clones {}{}", fmt::join(names, ", "), more > 0 ? fmt::format(" and {} more", more) : "");
}

std::string SiteTable(const HintsResult& result) {
  const BuildOutcome& build = result.build;
  const Page<HintRow>& page = result.report.page;
  std::vector<TableRow> rows = {{"cold", "at most", "verdict", "depth"}};
  if (build.followed || build.reported) rows[0].insert(rows[0].end(), {build.followed ? "hinted" : "reported", "loss"});
  rows[0].emplace_back(result.options.by == HintRows::kBySite ? "site" : "line");
  const auto add_line = [&](std::string text) { rows.emplace_back(rows[0].size()).back() = std::move(text); };
  const auto line_of = [&](const Frame& frame) {
    return PlaceCell({frame.guid, frame.line_offset}, GroupBy::kLine, result.envelope.SymbolOf(frame.guid));
  };
  for (const HintRow& site : page.rows) {
    const HintFunnel& funnel = site.funnel;
    TableRow row = {HumanBytes(funnel.cold_size), HumanBytes(funnel.at_most_size),
                    std::string(NameOf(funnel.verdicts.Largest().value_or(HintOutcome::kNotCold))),
                    site.depth > 0 ? HumanCount(site.depth) : "-"};
    if (build.followed || build.reported) {
      const std::optional<HintOutcome> loss = funnel.losses.Largest();
      row.push_back(build.followed                   ? HumanBytes(funnel.hinted_size)
                    : build.reported->has_verdicts() ? HumanBytes(funnel.reported_size)
                                                     : "-");
      row.emplace_back(loss ? NameOf(*loss) : "-");
    }
    row.push_back(line_of(site.place));
    rows.push_back(std::move(row));
    if (line_of(site.first_visible) != line_of(site.place)) add_line("  largest from " + line_of(site.first_visible));
    if (site.clone_count != 0) add_line(ClonesOf(site, result.envelope));
  }
  add_line(fmt::format("({} of {} rows shown)", HumanCount(page.rows.size()), HumanCount(page.count)));
  return Aligned(rows);
}

std::string NothingColdTable(const Call& call, const HintsResult& result) {
  const std::string thresholds = fmt::format("--cold-lifetime {:g} and --cold-density {:g}",
                                             call.thresholds().cold_lifetime_s, call.thresholds().cold_density);
  std::string text = result.report.is_cold_filtered_out
                         ? fmt::format("The filters leave out all that is cold at {}.\n", thresholds)
                         : fmt::format("Nothing is cold at {}.\n", thresholds);
  if (result.report.suggestions.empty()) return text;
  std::vector<TableRow> rows = {{"cold", "of all accesses", "thresholds"}};
  for (const SuggestedThresholds& suggestion : result.report.suggestions) {
    rows.push_back(
        {HumanBytes(suggestion.cold_size),
         fmt::format("{}{:.2g}%", suggestion.is_share_exact ? "" : "about ", suggestion.access_share * 100),
         fmt::format("--cold-lifetime {:g} --cold-density {:g}", suggestion.cold_lifetime_s, suggestion.cold_density)});
  }
  return fmt::format("{}These suit this run:\n\n{}\nNext: memprofd hints {} {}\n", text, Aligned(rows),
                     ShellQuoted(call.used().front().generation->source().path), rows[1].back());
}

}  // namespace

std::string HintsTable(Call& call, const TableOptions& /*options*/) {
  const HintsResult result = AskHints(call);
  const HintFunnel& funnel = result.report.funnel;
  call.Warn(result.report.warnings);
  if (result.report.page.count == 0 && funnel.cold_size == 0) return NothingColdTable(call, result);
  const bool has_build = result.build.followed || result.build.reported;
  return FunnelTable(funnel, result.build) +
         (has_build ? RemedyTable(funnel.losses, "loss") : RemedyTable(funnel.verdicts, "verdict")) + '\n' +
         SiteTable(result);
}

}  // namespace memprofd
