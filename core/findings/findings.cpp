#include "core/findings/findings.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <tuple>

#include "core/findings/copies.h"
#include "core/findings/detectors.h"
#include "core/hints/hint_prediction.h"
#include "core/query/selection.h"

namespace memprofd {
namespace {

constexpr double kMinShare = 0.01;
constexpr double kMinHeldShare = 0.05;
constexpr std::uint64_t kMinTemporaries = 100;
constexpr std::size_t kMaxOfOneKind = 5;
constexpr std::size_t kMaxFindingStacks = 3;
constexpr std::size_t kMaxFindingFrames = 12;

struct Evidence {
  Totals totals;
  std::uint64_t largest_size = 0;
  Held held;
  std::uint64_t hintable_size = 0;
  std::vector<std::pair<std::uint64_t, ContextIndex>> largest_contexts;  // With their values, the largest first.

  Evidence& operator+=(const Evidence& other) {
    totals += other.totals;
    largest_size = std::max(largest_size, other.largest_size);
    held += other.held;
    hintable_size = SaturatingAdd(hintable_size, other.hintable_size);
    for (const auto& [value, context] : other.largest_contexts) Rank(value, context);
    return *this;
  }

  void Rank(std::uint64_t value, ContextIndex context) {
    const auto is_behind = [&](const auto& ranked) {
      return std::tie(ranked.first, context) < std::tie(value, ranked.second);
    };
    largest_contexts.emplace(std::ranges::find_if(largest_contexts, is_behind), value, context);
    if (largest_contexts.size() > kMaxFindingStacks) largest_contexts.pop_back();
  }
};
// Those that weigh all of a line's contexts together, whatever their types.
constexpr auto kLineKinds = std::span(kFindingKinds).first<static_cast<std::size_t>(FindingKind::kPadding)>();
using EvidenceByKind = std::array<Evidence, kLineKinds.size()>;

// The metric that a kind is measured in. Growth may weigh more by its number of allocations.
constexpr Metric MetricOf(FindingKind kind) {
  if (IsAboutType(kind)) return Metric::kTotalSize;
  constexpr std::array<Metric, kLineKinds.size()> kByKind = {
      Metric::kPeakSize,  Metric::kLiveSize,      Metric::kByteSeconds, Metric::kTemporaryCount,
      Metric::kTotalSize, Metric::kUntouchedSize, Metric::kColdSize};
  return kByKind[static_cast<std::size_t>(kind)];
}

constexpr bool IsAboutIdleMemory(FindingKind kind) {
  return kind == FindingKind::kUntouched || kind == FindingKind::kCold;
}

class Finder {
 public:
  explicit Finder(const Question& question)
      : implicit_copies_(FindImplicitCopies(question)),
        question_(Hiding(question, implicit_copies_)),
        selection_(question_),
        leaks_(FindLeaks(selection_)),
        lines_(question.profile.Lines(question.stop)),
        self_(selection_.SelfTotals(lines_.size(), [&](FrameIndex frame) { return lines_.Of(frame); })) {
    for (const Totals& totals : self_) whole_ += totals;
    if (whole_[Metric::kColdSize] > 0) hints_.emplace(question_);
  }

  Findings Find() const {
    Findings findings{whole_};
    const std::vector<std::uint32_t> heavy = HeavyLines();
    const std::vector<EvidenceByKind> evidence = GatherEvidence(heavy);
    const auto is_weightier = [](const Finding& a, const Finding& b) {
      return std::tie(b.share, a.kind, a.place) < std::tie(a.share, b.kind, b.place);
    };
    for (const FindingKind kind : kFindingKinds) {
      if (!CanShow(kind)) {
        findings.unavailable.push_back(kind);
        continue;
      }
      std::vector<Finding> found = IsAboutType(kind) ? FindSmallerTypes(kind) : std::vector<Finding>();
      for (std::size_t i = 0; i < heavy.size() && !IsAboutType(kind); ++i) {
        const Evidence& own = evidence[i][static_cast<std::size_t>(kind)];
        Finding finding = Weigh(kind, heavy[i], own);
        if (!HasWeight(finding)) continue;
        AddStacks(own, finding);
        found.push_back(std::move(finding));
      }
      const auto page = SortedPage(std::move(found), {.limit = kMaxOfOneKind}, is_weightier);
      findings.rows.insert(findings.rows.end(), page.rows.begin(), page.rows.end());
    }
    std::ranges::sort(findings.rows, is_weightier);
    if (!implicit_copies_.empty()) AddImplicitCopies(findings.rows);
    return findings;
  }

 private:
  const Schema& schema() const { return question_.profile.schema(); }

  double ShareOf(std::uint64_t value, Metric metric) const {
    return value == 0 ? 0 : static_cast<double>(value) / static_cast<double>(whole_[metric]);
  }

  bool CanShow(FindingKind kind) const {
    if (IsAboutType(kind) && (question_.names == nullptr || !question_.names->types().has_layouts())) return false;
    if (kind == FindingKind::kGrowth && !CanSeeGrowth(question_)) return false;
    return question_.profile.metrics().Has(MetricOf(kind));
  }

  // No other line can have a finding. There are at most 400, and those with a series in the timeline.
  std::vector<std::uint32_t> HeavyLines() const {
    std::vector<std::uint32_t> heavy;
    for (std::uint32_t line = 0; line < lines_.size(); ++line) {
      const auto weighs = [&](Metric metric) { return ShareOf(self_[line][metric], metric) >= kMinShare; };
      if (weighs(Metric::kTotalSize) || weighs(Metric::kAllocCount) || weighs(Metric::kByteSeconds) ||
          weighs(Metric::kPeakSize)) {
        heavy.push_back(line);
      }
    }
    for (const ContextIndex context : leaks_) heavy.push_back(lines_.Of(selection_.FirstVisibleOf(context)));
    SortDistinct(heavy);
    return heavy;
  }

  std::vector<EvidenceByKind> GatherEvidence(std::span<const std::uint32_t> heavy) const {
    constexpr std::uint32_t kNoRow = std::numeric_limits<std::uint32_t>::max();
    std::vector<std::uint32_t> row_of_line(lines_.size(), kNoRow);
    for (std::size_t row = 0; row < heavy.size(); ++row) row_of_line[heavy[row]] = static_cast<std::uint32_t>(row);
    const auto add = [&](std::vector<EvidenceByKind>& rows, ContextIndex first, std::size_t end) {
      GrowthTest grows(question_);
      for (ContextIndex context = first; context < end; ++context) {
        const FrameIndex frame = selection_.FirstVisibleOf(context);
        if (frame == kNoFrame || row_of_line[lines_.Of(frame)] == kNoRow) continue;
        if (IsSystemsOwnBlock(context, frame)) continue;
        const Evidence own = EvidenceOf(context);
        for (const FindingKind kind : kLineKinds) {
          if (own.totals[MetricOf(kind)] == 0 || (kind == FindingKind::kGrowth && !grows(context))) continue;
          if (kind == FindingKind::kLeak && !leaks_.contains(context)) continue;
          if (IsAboutIdleMemory(kind) && MayBeUsedUnseen(context)) continue;
          Evidence& sum = rows[row_of_line[lines_.Of(frame)]][static_cast<std::size_t>(kind)];
          sum += own;
          sum.Rank(own.totals[MetricOf(kind)], context);
        }
      }
    };
    auto parts = selection_.Tally([&] { return std::vector<EvidenceByKind>(heavy.size()); }, add);
    for (const std::vector<EvidenceByKind>& part : std::span(parts).subspan(1)) {
      for (std::size_t row = 0; row < heavy.size(); ++row) {
        for (std::size_t kind = 0; kind < kLineKinds.size(); ++kind) parts[0][row][kind] += part[row][kind];
      }
    }
    return std::move(parts[0]);
  }

  // Whether the system allocated it once in each run, with none of the program's frames on the stack. libstdc++'s
  // reserve for exceptions is such a block.
  bool IsSystemsOwnBlock(ContextIndex context, FrameIndex first_visible) const {
    return selection_.IsHidden(first_visible) &&
           selection_.TotalsOf(context)[Metric::kAllocCount] <= selection_.contexts().ObservationsOf(context).size();
  }

  bool MayBeUsedUnseen(ContextIndex context) const {
    const HeapCounters* const counters = selection_.contexts().CountersOf(context);
    return counters != nullptr && counters->Has(HeapCounters::kAllocatedByLibrary);
  }

  Evidence EvidenceOf(ContextIndex context) const {
    Evidence evidence{selection_.TotalsOf(context)};
    if (hints_ && AllowsHint(hints_->contexts[context].verdict)) {
      evidence.hintable_size = evidence.totals[Metric::kColdSize];
    }
    if (!schema().Has(Field::kMaxSize)) return evidence;
    evidence.held = question_.profile.HeldBy(context);
    for (const std::uint64_t offset : selection_.contexts().InfoOffsetsOf(context)) {
      evidence += {.largest_size = question_.profile.reader().ReadField(offset, Field::kMaxSize)};
    }
    return evidence;
  }

  Finding Weigh(FindingKind kind, std::uint32_t line, const Evidence& evidence) const {
    const Frame& frame = question_.profile.Frames().frames()[lines_.FrameAt(line)];
    Finding finding{kind, {frame.guid, frame.line_offset}, self_[line], evidence.totals, MetricOf(kind)};
    if (schema().Has(Field::kMaxSize)) finding.largest_size = evidence.largest_size;
    if (CanBoundHeld(schema())) finding.held = evidence.held;
    finding.hintable_size = evidence.hintable_size;
    const auto share_in = [&](Metric metric) { return ShareOf(evidence.totals[metric], metric); };
    if (kind == FindingKind::kGrowth && share_in(Metric::kAllocCount) > share_in(Metric::kTotalSize)) {
      finding.metric = Metric::kAllocCount;
    }
    // All of the untouched bytes may still be few, so a part is weighed against the whole that it is a part of.
    finding.share_of = kind == FindingKind::kTemporary ? Metric::kAllocCount
                       : IsAboutIdleMemory(kind)       ? Metric::kTotalSize
                                                       : finding.metric;
    finding.share = ShareOf(evidence.totals[finding.metric], finding.share_of);
    return finding;
  }

  std::vector<Finding> FindSmallerTypes(FindingKind kind) const {
    const Metric metric = question_.profile.metrics().Has(Metric::kPeakSize) ? Metric::kPeakSize : Metric::kTotalSize;
    const TypeTable& types = question_.names->types();
    std::vector<Finding> found;
    for (const TypeSaving& saving : FindTypeSavings(selection_, metric)) {
      const bool is_control_block = saving.type->role == DataType::kControlBlock;
      if (is_control_block != (kind == FindingKind::kMakeShared) || ShareOf(saving.saved_size, metric) < kMinShare)
        continue;
      Evidence evidence;
      for (const ContextIndex context : saving.contexts) {
        (evidence += EvidenceOf(context)).Rank(selection_.TotalsOf(context)[metric], context);
      }
      Finding& finding = found.emplace_back(Weigh(kind, saving.line, evidence));
      finding.metric = finding.share_of = metric;
      finding.share = ShareOf(saving.saved_size, metric);
      finding.type = &types[types.IndexOf(*saving.type)];
      finding.saved_size = saving.saved_size;
      AddStacks(evidence, finding);
    }
    return found;
  }

  bool HasWeight(const Finding& finding) const {
    const std::uint64_t value = finding.evidence[finding.metric];
    if (finding.kind == FindingKind::kLeak) return value > 0;  // However slow it is.
    if (finding.kind == FindingKind::kPeak || finding.kind == FindingKind::kHeld) return finding.share >= kMinHeldShare;
    if (finding.kind == FindingKind::kCold && finding.hintable_size == 0) return false;
    if (finding.kind == FindingKind::kTemporary && value < kMinTemporaries) return false;
    if (finding.share >= kMinShare) return true;
    // Beside heavy churn, idle memory is a small part of the bytes and yet a large one of what is held.
    return IsAboutIdleMemory(finding.kind) && ShareOf(value, finding.metric) >= kMinShare &&
           ShareOf(finding.evidence[Metric::kByteSeconds], Metric::kByteSeconds) >= kMinShare;
  }

  const FunctionSymbol* SymbolAt(FrameIndex frame) const {
    return question_.SymbolOf(question_.profile.Functions().Of(frame));
  }

  void AddStacks(const Evidence& evidence, Finding& finding) const {
    const Profile& profile = question_.profile;
    StackCursor cursor(profile.Frames());
    Stack whole;
    for (const auto& ranked : evidence.largest_contexts) {
      const ContextIndex context = ranked.second;
      profile.ReadStack(context, cursor, whole);
      const bool is_largest = finding.stacks.empty();
      FindingStack& stack =
          finding.stacks.emplace_back(FindingStack{FullStackId(whole), selection_.TotalsOf(context)[finding.metric]});
      for (const FrameIndex frame : cursor.Read(profile.Contexts().PositionOf(context))) {
        if (!selection_.IsHidden(frame)) stack.frames.push_back(profile.Frames().frames()[frame]);
        if (stack.frames.size() == kMaxFindingFrames) break;
        if (!is_largest || !stack.frames.empty()) continue;
        if (const std::string_view type = CopiedTypeOf(SymbolAt(frame)); !type.empty()) finding.copied_type = type;
      }
      if (stack.frames.empty()) stack.frames.push_back(whole.front());
      if (is_largest) finding.is_growing = CanSeeGrowth(question_) && GrowthTest(question_)(context);
    }
  }

  void AddImplicitCopies(std::vector<Finding>& findings) const {
    const Profile& profile = question_.profile;
    std::map<Place, std::set<Guid>> by_line;
    for (const Finding& finding : findings) by_line[finding.place];
    StackCursor cursor(profile.Frames());
    for (ContextIndex context{}; context < selection_.contexts().size(); ++context) {
      const FrameIndex first = selection_.FirstVisibleOf(context);
      if (first == kNoFrame || first == selection_.contexts().LeafOf(context)) continue;
      const auto line =
          by_line.find({profile.Frames().frames()[first].guid, profile.Frames().frames()[first].line_offset});
      if (line == by_line.end()) continue;
      for (const FrameIndex frame : cursor.Read(profile.Contexts().PositionOf(context))) {
        if (frame == first) break;
        const Guid guid = profile.Frames().frames()[frame].guid;
        if (std::ranges::binary_search(implicit_copies_, guid)) line->second.insert(guid);
      }
    }
    for (Finding& finding : findings) {
      const std::set<Guid>& copies = by_line[finding.place];
      finding.implicit_copies.assign(copies.begin(), copies.end());
    }
  }

  const std::vector<Guid> implicit_copies_;
  const Question question_;
  const Selection selection_;
  const HashSet<ContextIndex> leaks_;
  const FunctionLines& lines_;
  const LargeVector<Totals> self_;  // By line, and last those without a frame.
  Totals whole_;
  std::optional<HintPrediction> hints_;  // Only if anything is cold.
};

}  // namespace

Findings FindWhatToChange(const Question& question) {
  Findings findings = Finder(question).Find();
  findings.wrappers = FindWrappers(question);
  return findings;
}

}  // namespace memprofd
