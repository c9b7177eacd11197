#include <fmt/ranges.h>

#include <algorithm>

#include "proto-json/answers/answers.h"
#include "proto-json/answers/stack_writer.h"
#include "proto-json/answers/wording.h"

namespace memprofd {

std::string SuggestedHide(const Findings& findings, const Envelope& envelope) {
  if (findings.wrappers.empty()) return {};
  std::vector<std::string> choices;
  for (const Guid guid : findings.wrappers) {
    const FunctionSymbol* symbol = envelope.SymbolOf(guid);
    const std::string choice = symbol != nullptr ? FunctionPattern::Quoted(symbol->short_name) : Hex(guid);
    if (std::ranges::count(choices, choice) == 0) choices.push_back(choice);
  }
  return fmt::format("^({})$", fmt::join(choices, "|"));
}

std::string FindingsJson(const Envelope& envelope, const Thresholds& thresholds, const Findings& findings,
                         const std::function<std::string(const Finding&)>& link_to_contexts) {
  AnswerWriter json(envelope);
  json.BeginAnswer().TotalsMember("totals", findings.totals);
  const std::string hide = SuggestedHide(findings, envelope);
  json.Text("suggested_hide", hide);
  json.ArrayMember("unavailable", findings.unavailable, [](FindingKind kind) { return NameOf(kind); });
  const std::span<const Finding> shown = envelope.range.Of<Finding>(findings.rows);
  const Page<Finding> page{findings.rows.size(), {shown.begin(), shown.end()}};
  StackWriter stacks(envelope, false);
  json.PageMembers("findings", page, [&](const Finding& finding) {
    const bool is_in_wrapper = std::ranges::count(findings.wrappers, finding.place.guid) != 0;
    json.Member("kind", NameOf(finding.kind));
    json.PlaceMembers(finding.place, GroupBy::kLine);
    json.Member("summary", SummaryOf(finding, findings.totals, envelope.metrics, thresholds));
    json.Member("advice", is_in_wrapper ? fmt::format("This allocates for its callers; to see them, also hide {}", hide)
                                        : AdviceFor(finding));
    json.Member("metric", NameOf(finding.metric)).Member("value", finding.evidence[finding.metric]);
    json.Member("share", static_cast<float>(finding.share));
    if (finding.kind == FindingKind::kGrowth) json.Member("reserve_size", finding.largest_size);
    if (finding.type != nullptr) json.Member("data_type", finding.type->name).Member("saved_size", finding.saved_size);
    json.TotalsMember("totals", finding.totals);
    json.Member("contexts", link_to_contexts(finding));
    json.ListMember("stacks", finding.stacks, [&](const FindingStack& stack) {
      json.Member("context", stack.context).Member("value", stack.value);
      stacks.StackMember(json, "call_stack", stack.frames);
    });
  });
  return json.EndObject().Finish();
}

}  // namespace memprofd
