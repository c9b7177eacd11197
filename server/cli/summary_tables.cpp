#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/findings/copies.h"
#include "core/query/summary.h"
#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"
#include "proto-json/answers/wording.h"
#include "server/api/results.h"
#include "server/cli/table.h"
#include "server/cli/tables.h"

namespace memprofd {
namespace {

std::string_view NeedOf(FindingKind unavailable) {
  if (IsAboutType(unavailable)) return "a build with -g and without -gsplit-dwarf";
  return unavailable <= FindingKind::kLeak ? "with 'memprofd record'"
                                           : "a build by clang with $(memprofd flags record)";
}

// The nearest callers in the finding's largest stack.
void AddCallersRow(std::vector<TableRow>& rows, const Finding& finding, const Envelope& envelope) {
  constexpr std::size_t kMaxCallers = 2;
  if (finding.stacks.empty() || finding.stacks.front().frames.size() < 2) return;
  const FindingStack& stack = finding.stacks.front();
  const std::span<const Frame> callers = std::span(stack.frames).subspan(1);
  std::string text = HumanShare(stack.value, finding.evidence[finding.metric]);
  for (const Frame& frame : callers.first(std::min(callers.size(), kMaxCallers))) {
    text += (&frame == callers.data() ? " of it from " : ", from ") +
            PlaceCell({frame.guid, frame.line_offset}, GroupBy::kLine, envelope.SymbolOf(frame.guid));
  }
  rows.push_back({"", text});
}

}  // namespace

std::string SummaryTable(Call& call, const TableOptions& /*options*/) {
  const Question question = call.Ask(call.Open());
  const Totals totals = Summarize(question).totals;
  const MetricSet& metrics = question.profile.metrics();
  std::vector<TableRow> rows;
  for (const Metric metric : kAllMetrics) {
    // A profile from LLVM never has the recorder's metrics, and that of a plain program none about accesses.
    if (!metrics.Has(metric) && (metrics.is_recorded() || TraitsOf(metric).origin == Origin::kRecorder)) continue;
    const std::string title = metrics.TitleOf(metric, question.thresholds);
    rows.push_back(metrics.Has(metric) ? TableRow{Cell(totals[metric], TraitsOf(metric).unit), title}
                                       : TableRow{"-", title + ": not in this profile's schema"});
  }
  rows.push_back({HumanCount(totals.contexts), "Contexts"});
  if (const std::optional<std::uint64_t> mean = MeanLiveSize(question.profile, totals)) {
    const double seconds = question.profile.Contexts().duration_ms().value_or(0) / 1000.0;
    rows.push_back({HumanBytes(*mean),
                    fmt::format("Live on average over {:g} s{}", seconds, metrics.is_recorded() ? "" : " (estimate)")});
  }
  return Aligned(rows);
}

std::string FindingsTable(Call& call, const TableOptions& options) {
  const auto [envelope, findings] = AskFindings(call);
  const std::span<const Finding> shown = envelope.range.Of<Finding>(findings.rows);
  std::vector<TableRow> rows;
  for (const Finding& finding : shown) {
    rows.push_back({std::string(NameOf(finding.kind)),
                    PlaceCell(finding.place, GroupBy::kLine, envelope.SymbolOf(finding.place.guid))});
    rows.push_back({"", SummaryOf(finding, findings.totals, envelope.metrics, call.thresholds())});
    // The advice to hide wrappers comes once, at the end.
    if (std::ranges::count(findings.wrappers, finding.place.guid) == 0) rows.push_back({"", AdviceFor(finding)});
    if (options.stacks == 0) AddCallersRow(rows, finding, envelope);
    AddStackRows(rows, Hiding(call.Ask(call.Open()), finding.implicit_copies), finding.place,
                 {GroupBy::kLine, Scope::kSelf, finding.metric}, options.stacks);
  }
  std::string text =
      findings.rows.empty() ? fmt::format("No line {}stands out.\n", FilterClause(call.filter())) : Aligned(rows);
  if (const std::size_t left = findings.rows.size() - shown.size(); left > 0) {
    text += fmt::format("({} not shown)\n", Counted(left, "finding"));
  }
  if (!findings.wrappers.empty()) {
    text += fmt::format("Wrappers take nearly everything. Add --hide {}, or set hide in a settings file.\n",
                        Printable(ShellQuoted(SuggestedHide(findings, envelope))));
  }
  std::map<std::string_view, std::vector<std::string_view>> kinds_by_need;
  for (const FindingKind kind : findings.unavailable) kinds_by_need[NeedOf(kind)].push_back(NameOf(kind));
  for (const auto& [need, kinds] : kinds_by_need) {
    text += fmt::format("This profile cannot show: {}. Record {} for those.\n", fmt::join(kinds, ", "), need);
  }
  return text;
}

}  // namespace memprofd
