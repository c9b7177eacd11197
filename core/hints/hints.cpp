#include "core/hints/hints.h"

#include <algorithm>
#include <functional>

#include "core/base/advice.h"
#include "core/query/selection.h"

namespace memprofd {
namespace {

void AddSize(std::uint64_t& sum, std::uint64_t size) { sum = SaturatingAdd(sum, size); }

class HintCounter {
 public:
  HintCounter(const Question& question, const BuildOutcome& build, const HintOptions& options)
      : question_(question),
        build_(build),
        options_(options),
        prediction_(question),
        selection_(question),
        frames_(question.profile.Frames().frames()),
        lines_(options.by == HintRows::kByLine ? &question.profile.Lines(question.stop) : nullptr) {}

  HintReport Report() {
    HintReport report{.knows_calls = prediction_.knows_calls};
    std::vector<std::uint64_t> cold_sizes(frames_.size());
    std::vector<bool> has_row(frames_.size());
    LargeVector<Kept> kept;
    for (ContextIndex context{}; context < selection_.contexts().size(); ++context) {
      if (prediction_.contexts[context].verdict == HintOutcome::kNotCold && ActualOf(context) != ActualHint::kCold)
        continue;
      ThrowIfStopped(question_.stop);
      const Totals totals = selection_.TotalsOf(context);
      report.is_cold_filtered_out |= totals.contexts == 0;
      if (totals.contexts == 0) continue;
      Count(context, totals, report.funnel);
      const FrameIndex row = RowOf(context);
      if (row == kNoFrame || !HasWantedOutcome(context)) continue;
      kept.push_back({context, row, totals[Metric::kColdSize]});
      AddSize(cold_sizes[row], totals[Metric::kColdSize]);
      has_row[row] = true;
    }
    std::vector<std::pair<std::uint64_t, Frame>> order;
    for (FrameIndex row{}; row < frames_.size(); ++row) {
      if (has_row[row]) order.emplace_back(~cold_sizes[row], frames_[row]);
    }
    const auto page = SortedPage(std::move(order), options_.range, std::less());
    report.page.count = page.count;
    for (const auto& [key, place] : page.rows) report.page.rows.push_back({place});
    Describe(report.page.rows, kept);
    report.warnings = Warnings(report.funnel);
    report.is_cold_filtered_out &= report.funnel.cold_size == 0;
    if (report.funnel.cold_size == 0) report.suggestions = SuggestThresholds(selection_);
    return report;
  }

 private:
  struct Kept {
    ContextIndex context;
    FrameIndex row;
    std::uint64_t cold_size;
  };

  FrameIndex RowOf(ContextIndex context) const {
    const FrameIndex leaf = selection_.contexts().LeafOf(context);
    if (leaf == kNoFrame) return kNoFrame;
    return lines_ != nullptr ? lines_->FrameAt(lines_->Of(selection_.FirstVisibleOf(context)))
                             : prediction_.sites[leaf];
  }

  ActualHint ActualOf(ContextIndex context) const {
    return build_.followed ? build_.followed->contexts[context] : ActualHint::kUnknown;
  }
  ReportedHints::Context ReportOf(ContextIndex context) const {
    return build_.reported ? build_.reported->contexts[context] : ReportedHints::Context();
  }

  // Calls `visit(Frame)` for the first `count` frames from the leaf on.
  template <typename Visit>
  void ForFrames(ContextIndex context, std::size_t count, Visit visit) const {
    const TreeSlice& slice = selection_.Tree().SliceOf(context);
    TreeSlice::Ascent ascent = slice.BelowLeafOf(CallTree::WithinSlice(context));
    for (; count > 0; --count) visit(frames_[slice.Ascend(ascent)]);
  }

  bool HasWantedOutcome(ContextIndex context) const {
    const std::optional<HintOutcome>& wanted = options_.outcome;
    return !wanted || prediction_.contexts[context].verdict == wanted || LossOf(context) == wanted;
  }

  void Count(ContextIndex context, const Totals& totals, HintFunnel& funnel) const {
    const PredictedHint& hint = prediction_.contexts[context];
    const std::uint64_t size = totals[Metric::kColdSize];
    AddSize(funnel.cold_size, size);
    if (hint.winner.is_cold()) AddSize(funnel.compiler_cold_size, size);
    if (AllowsHint(hint.verdict)) AddSize(funnel.at_most_size, size);
    if (hint.winner.is_cold() && ReportOf(context).is_matched) AddSize(funnel.matched_size, size);
    if (ReportOf(context).is_hinted_cold) AddSize(funnel.reported_size, size);
    if (ActualOf(context) == ActualHint::kCold) {
      AddSize(funnel.hinted_size, size);
      AddSize(funnel.wrongly_cold_size, totals[Metric::kTotalSize] - size);
    }
    if (hint.verdict == HintOutcome::kNotCold) return;
    const auto add = [&](OutcomeTotal& total) {
      total.contexts += hint.is_repeat ? 0 : 1;
      AddSize(total.size, size);
    };
    add(funnel.verdicts[hint.verdict]);
    if (const std::optional<HintOutcome> loss = LossOf(context)) add(funnel.losses[*loss]);
  }

  // Why a cold context got no hint in the build. The optimised binary decides, or without one the compiler's report.
  std::optional<HintOutcome> LossOf(ContextIndex context) const {
    const auto& [followed, reported] = build_;
    const PredictedHint& hint = prediction_.contexts[context];
    const ActualHint actual = ActualOf(context);
    const bool is_hinted = followed ? actual == ActualHint::kCold : ReportOf(context).is_hinted_cold;
    if ((!followed && !reported) || is_hinted) return std::nullopt;
    if (!AllowsHint(hint.verdict)) return hint.verdict;
    if (reported && reported->has_matches && !ReportOf(context).is_matched) return HintOutcome::kUnmatched;
    if (followed) {
      if (!followed->has_hints) return HintOutcome::kNoHints;
      if (actual == ActualHint::kUnknown) return HintOutcome::kNotFollowed;
      if (actual == ActualHint::kNone) return HintOutcome::kNotRewritten;
    } else if (!reported->has_verdicts()) {
      return std::nullopt;
    }
    bool has_ambiguous = false;
    ForFrames(context, question_.names != nullptr ? hint.depth : 0, [&](const Frame& frame) {
      const FunctionSymbol* const function = question_.symbols()->Find(frame.guid);
      has_ambiguous |= function != nullptr && function->is_ambiguous();
    });
    return has_ambiguous ? HintOutcome::kSameName : HintOutcome::kNotCloned;
  }

  void Describe(std::vector<HintRow>& rows, std::span<const Kept> kept) const {
    struct RowDetail {
      HintRow* row = nullptr;
      const Kept* largest = nullptr;
      HashMap<Guid, std::uint64_t> clones;
    };
    HashMap<Frame, RowDetail> by_place;
    for (HintRow& row : rows) by_place[row.place].row = &row;
    for (const Kept& one : kept) {
      const auto found = by_place.find(frames_[one.row]);
      if (found == by_place.end()) continue;
      ThrowIfStopped(question_.stop);
      RowDetail& detail = found->second;
      const PredictedHint& hint = prediction_.contexts[one.context];
      Count(one.context, selection_.TotalsOf(one.context), detail.row->funnel);
      if (detail.largest == nullptr || one.cold_size > detail.largest->cold_size) detail.largest = &one;
      if (!AllowsHint(hint.verdict)) continue;
      detail.row->depth = std::max(detail.row->depth, hint.depth);
      if (hint.verdict != HintOutcome::kClone || hint.is_repeat) continue;
      // The outermost function needs no clone itself: its call is only redirected to one.
      ForFrames(one.context, hint.depth - 1, [&](const Frame& frame) {
        if (!frame.is_inline) AddSize(detail.clones[frame.guid], hint.winner.size);
      });
    }
    StackCursor cursor(question_.profile.Frames());
    Stack stack;
    for (const auto& [place, detail] : by_place) {
      HintRow& row = *detail.row;
      question_.profile.ReadStack(detail.largest->context, cursor, stack);
      row.largest = FullStackId(stack);
      row.first_visible = frames_[selection_.FirstVisibleOf(detail.largest->context)];
      std::vector<std::pair<std::uint64_t, Guid>> order;
      order.reserve(detail.clones.size());
      for (const auto& [guid, size] : detail.clones) order.emplace_back(~size, guid);
      const auto page = SortedPage(std::move(order), {.limit = HintRow::kMaxClones}, std::less());
      row.clone_count = page.count;
      for (const auto& [key, guid] : page.rows) row.clones.push_back(guid);
    }
  }

  std::vector<std::string> Warnings(const HintFunnel& funnel) const {
    std::vector<std::string> warnings = prediction_.warnings;
    const bool needs_clones = funnel.verdicts[HintOutcome::kClone].contexts > 0;
    if (build_.followed) WarnOfBinary(*build_.followed, needs_clones, warnings);
    if (build_.reported) WarnOfReport(*build_.reported, needs_clones, warnings);
    return warnings;
  }

  void WarnOfBinary(const FollowedHints& binary, bool needs_clones, std::vector<std::string>& warnings) const {
    warnings.insert(warnings.end(), binary.notes.begin(), binary.notes.end());
    if (binary.has_hints && !binary.has_clones && needs_clones) {
      warnings.emplace_back(
          "the optimised binary has no clone; it probably lacks -flto, or its link lacks "
          "-Wl,-mllvm,-enable-memprof-context-disambiguation");
    }
    if (binary.has_hints) return;
    const char* const cause =
        binary.has_clones ? "it has clones, so its link lacks -Wl,-mllvm,-optimize-hot-cold-new"
        : build_.reported ? "the profile was matched, so its link probably lacks -Wl,-mllvm,-supports-hot-cold-new or "
                            "-Wl,-mllvm,-optimize-hot-cold-new, or it is built at -O0"
                          : "it is probably compiled without -fmemory-profile-use or at -O0, or its link lacks "
                            "-Wl,-mllvm,-supports-hot-cold-new or -Wl,-mllvm,-optimize-hot-cold-new";
    warnings.push_back(
        fmt::format("the optimised binary passes no hint at all; {}{}", cause, Advice(NextStep::kPrintBuildFlags)));
  }

  void WarnOfReport(const ReportedHints& report, bool needs_clones, std::vector<std::string>& warnings) const {
    warnings.insert(warnings.end(), report.notes.begin(), report.notes.end());
    if (!report.has_matches) {
      warnings.emplace_back(
          "the log does not say what was matched; add that of the compile steps, with -mllvm "
          "-memprof-print-match-info");
    }
    if (!report.has_verdicts()) {
      warnings.emplace_back(
          "the log does not say what was hinted; that takes clang 20 or later, and -mllvm "
          "-memprof-report-hinted-sizes");
    } else if (!report.has_link_verdicts && needs_clones) {
      warnings.emplace_back("the log has no message of the link, so reported_size lacks what cloning adds" +
                            Advice(NextStep::kKeepLinkLog));
    }
    std::uint64_t reclassed = 0;
    for (ContextIndex context{}; context < report.contexts.size(); ++context) {
      const ReportedHints::Context said = report.contexts[context];
      const bool is_cold = prediction_.contexts[context].winner.is_cold();
      reclassed += said.is_matched_as_cold != said.is_matched_as_warm && said.is_matched_as_cold != is_cold ? 1 : 0;
    }
    if (reclassed > 0) {
      warnings.push_back(
          fmt::format("the compiler gave {} contexts another class than they have here, so the build had other "
                      "thresholds{}",
                      reclassed, Advice(NextStep::kMatchThresholds)));
    }
  }

  const Question& question_;
  const BuildOutcome& build_;
  const HintOptions options_;
  const HintPrediction prediction_;
  const Selection selection_;
  const std::span<const Frame> frames_;
  const FunctionLines* const lines_;  // Null for rows by site.
};

}  // namespace

std::optional<HintOutcome> OutcomeTotals::Largest() const {
  const auto* largest = std::ranges::max_element(
      by_outcome, {}, [](const OutcomeTotal& total) { return std::pair(total.size, total.contexts); });
  return largest->contexts > 0 ? std::optional(static_cast<HintOutcome>(largest - by_outcome.data())) : std::nullopt;
}

HintReport ReportHints(const Question& question, const BuildOutcome& build, const HintOptions& options) {
  return HintCounter(question, build, options).Report();
}

}  // namespace memprofd
