#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/parallel.h"
#include "core/query/context_view.h"

namespace memprofd {

// What one question keeps of all contexts and frames, for passes over the whole profile. Making it matches every
// function; a question about a few contexts takes a ContextView. Safe from any thread.
class Selection {
 public:
  explicit Selection(const Question& question);

  const Question& question() const { return question_; }
  const ContextTable& contexts() const { return contexts_; }
  const Classifier& classifier() const { return classifier_; }
  const CallTree& Tree() const { return question_.profile.Tree(question_.stop); }

  // By `focus`, `ignore`, `data_type` or the bounds on means.
  bool IsDropped(ContextIndex context) const { return !is_dropped_.empty() && is_dropped_[context] != 0; }

  // By every filter.
  [[gnu::always_inline]] bool IsKept(ContextIndex context) const {
    return !IsDropped(context) && (!type_ || classifier_.TypeOf(contexts_.ObservationsOf(context)) == *type_);
  }

  // Adds nothing if the filter drops it.
  [[gnu::always_inline]] void AddTo(Totals& sum, ContextIndex context) const {
    if (IsKept(context)) contexts_.AddTo(sum, context, classifier_);
  }
  [[gnu::always_inline]] Totals TotalsOf(ContextIndex context) const {
    Totals totals;
    AddTo(totals, context);
    return totals;
  }

  bool IsHidden(FrameIndex frame) const { return !marks_.empty() && (marks_[frame] & ContextView::kHidden) != 0; }

  // The next visible frame towards the root, or kNoFrame.
  FrameIndex Ascend(const TreeSlice& slice, TreeSlice::Ascent& ascent) const {
    FrameIndex frame = slice.Ascend(ascent);
    while (frame != kNoFrame && IsHidden(frame)) frame = slice.Ascend(ascent);
    return frame;
  }

  // The leaf if every frame is hidden, and kNoFrame if there is none.
  FrameIndex FirstVisibleOf(ContextIndex context) const {
    const FrameIndex leaf = contexts_.LeafOf(context);
    if (leaf == kNoFrame || !IsHidden(leaf)) return leaf;
    const TreeSlice& slice = tree_->SliceOf(context);
    TreeSlice::Ascent ascent = slice.BelowLeafOf(CallTree::WithinSlice(context));
    const FrameIndex visible = Ascend(slice, ascent);
    return visible != kNoFrame ? visible : leaf;
  }

  // Calls `add(tally, begin, end)` for the contexts of each slice, on a few threads that each `make()` a tally, and
  // returns those. Throws kCancelled when told to stop.
  template <typename Make, typename Add>
  auto Tally(Make make, Add add) const {
    std::vector<decltype(make())> tallies(PartsFor(contexts_.size()));
    const auto run = [&](std::size_t part, std::size_t first_slice, std::size_t end_slice) {
      auto tally = make();
      for (std::size_t slice = first_slice; slice < end_slice; ++slice) {
        ThrowIfStopped(question_.stop);
        const std::size_t begin = slice * TreeSlice::kMaxContexts;
        add(tally, static_cast<ContextIndex>(begin), std::min(begin + TreeSlice::kMaxContexts, contexts_.size()));
      }
      tallies[part] = std::move(tally);
    };
    RunInParts(CallTree::SliceCountFor(contexts_.size()), tallies.size(), run);
    return tallies;
  }

  template <typename Visit>
  void ForEachSlice(Visit visit) const {
    Tally([] { return std::monostate(); },
          [&](std::monostate, ContextIndex first, std::size_t end) { visit(first, end); });
  }

  Totals Sum() const;

  // The totals of each of `count` places, by `place_of(first visible frame)`, and last those without a frame.
  template <typename PlaceOf>
  LargeVector<Totals> SelfTotals(std::size_t count, PlaceOf place_of) const {
    const auto add = [&](LargeVector<Totals>& sums, ContextIndex first, std::size_t end) {
      for (ContextIndex context = first; context < end; ++context) {
        const FrameIndex frame = FirstVisibleOf(context);
        AddTo(sums[frame == kNoFrame ? count : std::size_t{place_of(frame)}], context);
      }
    };
    auto parts = Tally([&] { return LargeVector<Totals>(count + 1); }, add);
    for (const LargeVector<Totals>& part : std::span(parts).subspan(1)) {
      for (std::size_t place = 0; place <= count; ++place) parts[0][place] += part[place];
    }
    return std::move(parts[0]);
  }

 private:
  void MarkFrames();
  void DropByFrames();
  void DropByMeans();

  const Question& question_;
  const ContextTable& contexts_;
  const Classifier classifier_;
  const std::optional<AllocType> type_;
  // These stay empty unless the filter needs them.
  const CallTree* tree_ = nullptr;
  std::vector<std::uint8_t> marks_;       // By frame.
  std::vector<std::uint8_t> is_dropped_;  // By context.
};

// The totals of any run of a slice's contexts, as a difference of running sums. One is kept for every `kStride`.
template <std::size_t kStride>
class RunTotals {
 public:
  void Reset(const Selection& selection, const TreeSlice& slice) {
    selection_ = &selection;
    slice_ = &slice;
    before_.resize(slice.size() / kStride + 1);
    Totals sum;
    for (std::size_t context = 0; context < slice.size(); ++context) {
      selection.AddTo(sum, slice.ContextAt(context));
      if ((context + 1) % kStride == 0) before_[(context + 1) / kStride] = sum;
    }
    has_saturated_ = sum.has_saturated();
  }

  [[gnu::always_inline]] void AddTo(Totals& sum, std::size_t begin, std::size_t end) const {
    const std::size_t first = (begin + kStride - 1) / kStride;
    const std::size_t last = end / kStride;
    if (has_saturated_ || (kStride > 1 && first >= last)) return AddEach(sum, begin, end);
    sum.AddDifference(before_[last], before_[first]);
    if constexpr (kStride > 1) {
      AddEach(sum, begin, first * kStride);
      AddEach(sum, last * kStride, end);
    }
  }

  // One metric and the number of contexts.
  [[gnu::always_inline]] std::pair<std::uint64_t, std::uint32_t> Of(std::size_t begin, std::size_t end,
                                                                    Metric metric) const
    requires(kStride == 1)
  {
    const std::uint32_t contexts = before_[end].contexts - before_[begin].contexts;
    if (!has_saturated_) return {before_[end][metric] - before_[begin][metric], contexts};
    Totals sum;
    AddEach(sum, begin, end);
    return {sum[metric], contexts};
  }

 private:
  [[gnu::noinline]] void AddEach(Totals& sum, std::size_t begin, std::size_t end) const {
    for (std::size_t context = begin; context < end; ++context) selection_->AddTo(sum, slice_->ContextAt(context));
  }

  const Selection* selection_ = nullptr;
  const TreeSlice* slice_ = nullptr;
  std::vector<Totals> before_;
  bool has_saturated_ = false;  // Then differences mean nothing.
};

}  // namespace memprofd
