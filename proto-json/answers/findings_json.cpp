#include "proto-json/answers/findings_json.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "proto-json/answers/units.h"

namespace memprofd {
namespace {

std::string DoubtAbout(const std::optional<Held>& held) {
  if (!held || (held->low >= held->estimate / 2 && held->high / 2 <= held->estimate)) return {};
  return fmt::format("; their sizes and lifetimes vary, and allow anything from {} to {}",
                     HumanAmount(held->low, Unit::kByteSeconds), HumanAmount(held->high, Unit::kByteSeconds));
}

}  // namespace

std::string SummaryOf(const Finding& finding, const Totals& whole, const Thresholds& thresholds) {
  const std::uint64_t value = finding.evidence[finding.metric];
  const std::string amount = HumanAmount(value, TraitsOf(finding.metric).unit);
  const std::string share = HumanShare(value, whole[finding.share_of]);
  switch (finding.kind) {
    case FindingKind::kHeld:
      return fmt::format("Holds an estimated {} of the memory over time: {}, in {}{}.", share, amount,
                         Counted(finding.evidence[Metric::kAllocCount], "allocation"), DoubtAbout(finding.held));
    case FindingKind::kTemporary:
      return fmt::format("Makes {} allocations that live under {:g} ms on average, {} of all allocations.", amount,
                         thresholds.temporary_lifetime_s * 1000, share);
    case FindingKind::kGrowth:
      return fmt::format("Grows step by step, in {} of {} together, {} of all {}.",
                         Counted(finding.evidence[Metric::kAllocCount], "allocation"),
                         HumanBytes(finding.evidence[Metric::kTotalSize]), share,
                         finding.metric == Metric::kAllocCount ? "allocations" : "bytes");
    case FindingKind::kUntouched:
      return fmt::format("Allocates {} that is never touched by instrumented code, {} of all bytes.", amount, share);
    case FindingKind::kCold:
      return fmt::format("Allocates {} that lives long and is seldom used, {} of all bytes.", amount, share);
  }
  return {};
}

std::string AdviceFor(const Finding& finding) {
  switch (finding.kind) {
    case FindingKind::kHeld:
      return "Free these blocks sooner, or make them smaller or fewer.";
    case FindingKind::kTemporary:
      return "Reuse one buffer or object, or keep it on the stack.";
    case FindingKind::kGrowth:
      if (!finding.largest_size) return "Reserve the final size first; a profile with the full schema would give it.";
      return fmt::format("Reserve the final size first; the largest was {} bytes.", HumanCount(*finding.largest_size));
    case FindingKind::kUntouched:
      return "Unless a library or the kernel uses it, allocate it on first use or not at all.";
    case FindingKind::kCold:
      return "The compiler may be able to hint it, for an allocator that keeps cold memory apart; 'memprofd hints' "
             "says how.";
  }
  return {};
}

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
  json.Text("suggested_hide", hide).Key("unavailable").BeginArray();
  for (const FindingKind kind : findings.unavailable) json.Value(NameOf(kind));
  json.EndArray();
  const std::span<const Finding> shown = envelope.range.Of<Finding>(findings.rows);
  const Page<Finding> page{findings.rows.size(), {shown.begin(), shown.end()}};
  json.PageMembers("findings", page, [&](const Finding& finding) {
    const bool is_in_wrapper = std::ranges::count(findings.wrappers, finding.place.guid) != 0;
    json.Member("kind", NameOf(finding.kind));
    json.PlaceMembers(finding.place, GroupBy::kLine);
    json.Member("summary", SummaryOf(finding, findings.totals, thresholds));
    json.Member("advice", is_in_wrapper ? fmt::format("This allocates for its callers; to see them, also hide {}", hide)
                                        : AdviceFor(finding));
    json.Member("metric", NameOf(finding.metric)).Member("value", finding.evidence[finding.metric]);
    json.Member("share", static_cast<float>(finding.share));
    if (finding.kind == FindingKind::kGrowth) json.Member("reserve_size", finding.largest_size);
    json.TotalsMember("totals", finding.totals);
    json.Member("contexts", link_to_contexts(finding));
  });
  return json.EndObject().Finish();
}

}  // namespace memprofd
