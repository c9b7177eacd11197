#include <fmt/format.h>

#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"
#include "proto-json/answers/wording.h"

namespace memprofd {
namespace {

std::string DoubtAbout(const std::optional<Held>& held) {
  if (!held || (held->low >= held->estimate / 2 && held->high / 2 <= held->estimate)) return {};
  return fmt::format("; their sizes and lifetimes vary, and allow anything from {} to {}",
                     HumanAmount(held->low, Unit::kByteSeconds), HumanAmount(held->high, Unit::kByteSeconds));
}

std::uint64_t MeanSizeOf(const Totals& totals) {
  return totals[Metric::kTotalSize] / std::max<std::uint64_t>(totals[Metric::kAllocCount], 1);
}

std::string AdviceForCopy(const Finding& finding) {
  return fmt::format(
      "This line copies objects of type {}. Use std::move if the original is not needed afterwards, or "
      "else keep a reference to it.",
      finding.copied_type);
}

std::string AdviceForLeak(const Totals& evidence) {
  const std::uint64_t count = evidence[Metric::kAllocCount];
  const std::uint64_t kept = std::max<std::uint64_t>(evidence[Metric::kLiveCount], 1);
  if (kept <= count / 2) {
    return fmt::format(
        "It frees all but one in {} of its blocks. Look for the path that skips the free, such as an "
        "early return, or for a container that keeps growing.",
        HumanCount(count / kept));
  }
  return fmt::format("It frees {} of its blocks. Free each after its last use, or limit the container that keeps them.",
                     kept >= count ? "none" : "few");
}

// For what makes the peak, or is held for long.
std::string AdviceForBulk(const Finding& finding) {
  constexpr std::uint64_t kMaxFewBlocks = 16;
  constexpr std::uint64_t kMaxSmallBytes = 128;
  const Totals& evidence = finding.evidence;
  const std::uint64_t count = evidence[Metric::kAllocCount];
  const std::string mean = HumanBytes(MeanSizeOf(evidence));
  if (finding.is_growing) {
    return "This is a growing container, which has spare room, and two buffers while it moves. Reserve the final size "
           "first, or shrink it once it is full.";
  }
  if (count <= kMaxFewBlocks) {
    return fmt::format("It allocates {} of {}{}. Ask for only as much as is used, or work through the data in pieces.",
                       Counted(count, "block"), mean, count > 1 ? " on average" : "");
  }
  const std::string blocks = fmt::format("It allocates {} blocks of {} on average", HumanCount(count), mean);
  if (MeanSizeOf(evidence) <= kMaxSmallBytes) {
    return blocks + ", and the allocator adds about 16 bytes to each. Keep them by value in one array, or in an arena.";
  }
  if (evidence[Metric::kLiveCount] > count / 2) {
    return blocks + ", kept to the end. Free them after their last use, or share those that are equal.";
  }
  if (finding.kind == FindingKind::kPeak) {
    return blocks + ", freed only after the peak. Free each before the next is made, or work in batches.";
  }
  const double seconds = static_cast<double>(evidence[Metric::kByteSeconds]) /
                         static_cast<double>(std::max<std::uint64_t>(evidence[Metric::kTotalSize], 1));
  return fmt::format(
      "{}, which live about {:.{}f} s. Make them when they are first used, and free them after the last use.", blocks,
      seconds,
      seconds < 0.1  ? 3
      : seconds < 10 ? 1
                     : 0);
}

std::string AdviceForTemporaries(const Finding& finding) {
  constexpr std::uint64_t kMaxStackBytes = 4096;
  if (finding.is_growing) return "These are steps of a growing container. Reserve its size, or reuse it across calls.";
  if (!finding.largest_size) return "Reuse one buffer or object, or keep it on the stack.";
  const std::string largest = HumanBytes(*finding.largest_size);
  if (*finding.largest_size > kMaxStackBytes) return fmt::format("Reuse one buffer of {} across calls.", largest);
  return fmt::format("None is over {}, so keep it on the stack, or reuse one object across calls.", largest);
}

std::string SavingOf(const Finding& finding) {
  return fmt::format("would save an estimated {} {}, counting the allocator's size classes",
                     HumanBytes(finding.saved_size),
                     finding.metric == Metric::kPeakSize ? "at the peak" : "of all that is allocated");
}

std::string AdviceForPadding(const DataType& type) {
  return fmt::format("Declare the members at {}:{} in this order: {}.", type.file, type.line,
                     MemberOrderOf(*PackingOf(type)));
}

}  // namespace

std::string SummaryOf(const Finding& finding, const Totals& whole, const MetricSet& metrics,
                      const Thresholds& thresholds) {
  const std::uint64_t value = finding.evidence[finding.metric];
  const std::string amount = HumanAmount(value, TraitsOf(finding.metric).unit);
  const std::string share = HumanShare(value, whole[finding.share_of]);
  const std::string allocations = Counted(finding.evidence[Metric::kAllocCount], "allocation");
  const bool is_exact = metrics.IsExact(finding.metric, thresholds);
  switch (finding.kind) {
    case FindingKind::kPeak:
      return fmt::format("Holds {} at the peak, {} of the heap at that moment.", amount, share);
    case FindingKind::kLeak:
      return fmt::format("Keeps rising through the run, to {} in {}, {} of all that is not freed.", amount,
                         Counted(finding.evidence[Metric::kLiveCount], "block"), share);
    case FindingKind::kHeld:
      return fmt::format("Holds {}{} of the memory over time: {}, in {}{}.", is_exact ? "" : "an estimated ", share,
                         amount, allocations, is_exact ? "" : DoubtAbout(finding.held));
    case FindingKind::kTemporary:
      return fmt::format("Makes {} allocations that live under {:g} ms{}, {} of all allocations.", amount,
                         thresholds.temporary_lifetime_s * 1000, is_exact ? "" : " on average", share);
    case FindingKind::kGrowth:
      return fmt::format("Grows step by step, in {} of {} together, {} of all {}.", allocations,
                         HumanBytes(finding.evidence[Metric::kTotalSize]), share,
                         finding.metric == Metric::kAllocCount ? "allocations" : "bytes");
    case FindingKind::kUntouched:
      return fmt::format("Allocates {} that is never touched by instrumented code, {} of all bytes.", amount, share);
    case FindingKind::kCold:
      return fmt::format("Allocates {} that lives long and is seldom used, {} of all bytes.", amount, share);
    case FindingKind::kPadding:
      return fmt::format("{} has {} bytes, and needs only {}. That {}.", finding.type->name,
                         finding.type->element->size, PackingOf(*finding.type->element)->size, SavingOf(finding));
    case FindingKind::kMakeShared:
      return fmt::format("Allocates each {} apart from its object. One block for both {}.", finding.type->name,
                         SavingOf(finding));
  }
  return {};
}

std::string AdviceFor(const Finding& finding) {
  switch (finding.kind) {
    case FindingKind::kPadding:
      return AdviceForPadding(*finding.type->element);
    case FindingKind::kMakeShared:
      return "Use std::make_shared in place of new. The object's memory then lasts as long as any weak_ptr to it.";
    case FindingKind::kLeak:
      return AdviceForLeak(finding.evidence);
    case FindingKind::kPeak:
    case FindingKind::kHeld:
      return finding.copied_type.empty() ? AdviceForBulk(finding) : AdviceForCopy(finding);
    case FindingKind::kTemporary:
      return finding.copied_type.empty() ? AdviceForTemporaries(finding) : AdviceForCopy(finding);
    case FindingKind::kGrowth:
      if (!finding.largest_size) return "Reserve the final size first; a profile with the full schema would give it.";
      return fmt::format("Reserve the final size first; the largest was {} bytes.", HumanCount(*finding.largest_size));
    case FindingKind::kUntouched:
      return "Unless a library or the kernel uses it, allocate it on first use or not at all.";
    case FindingKind::kCold:
      return fmt::format(
          "The compiler can hint {} of it at best, for an allocator that keeps cold memory apart; 'memprofd hints' "
          "says how.",
          finding.hintable_size == finding.evidence[Metric::kColdSize] ? "all" : HumanBytes(finding.hintable_size));
  }
  return {};
}

}  // namespace memprofd
