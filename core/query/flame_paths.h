#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/query/selection.h"

namespace memprofd {

// Contexts that are at the same step of the same path.
struct Strand {
  ContextIndex context;
  // From the root: how many contexts from that one on, and how many of their frames lie behind. From the leaves,
  // after the first step: one context's TreeSlice::Ascent.
  std::uint16_t width_or_holder;
  std::uint16_t levels;
};

// One profile's contexts as paths of visible frames, from the root or from the leaves. From the root a step takes a
// whole node of the call tree at once, so a flame graph costs about as much as it has nodes.
class FlamePaths {
 public:
  FlamePaths(const Question& question, bool from_leaves);
  FlamePaths(const FlamePaths&) = delete;
  FlamePaths& operator=(const FlamePaths&) = delete;

  // All contexts, before their first step.
  std::vector<Strand> Start() const;

  // Calls `visit(frame, strand)` for what a step makes of the strands. The frame is kNoFrame where a path has ended.
  template <typename Visit>
  void Step(std::span<const Strand> strands, bool is_first, Visit visit) const {
    if (from_leaves_ && !is_first) return Ascend(strands, visit);
    for (const Strand& strand : strands) {
      const TreeSlice& slice = tree_.SliceOf(strand.context);
      from_leaves_ ? EnterLeaves(slice, visit) : Descend(slice, strand, is_first, visit);
    }
  }

  // Of a strand that `Step` has made.
  [[gnu::always_inline]] Totals TotalsOf(const Strand& strand) const {
    if (from_leaves_ || strand.width_or_holder == 1) return selection_.TotalsOf(strand.context);
    const std::size_t begin = CallTree::WithinSlice(strand.context);
    return runs_[CallTree::SliceNumberOf(strand.context)].Of(begin, begin + strand.width_or_holder);
  }

 private:
  template <typename Visit>
  void Descend(const TreeSlice& slice, const Strand& strand, bool is_first, Visit& visit) const {
    const std::size_t begin = CallTree::WithinSlice(strand.context);
    for (std::size_t at = begin, next = 0; at < begin + strand.width_or_holder; at = next) {
      // What this context shares with the one before, past the strand's own frames, has been found hidden.
      std::size_t level = std::max<std::size_t>(strand.levels, slice.SharedBy(at));
      while (level < slice.DepthOf(at) && selection_.IsHidden(slice.FrameAt(at, level))) ++level;
      FrameIndex frame = kNoFrame;
      next = at + 1;
      if (level < slice.DepthOf(at)) {
        frame = slice.FrameAt(at, level);
        next = slice.EndOf(at, level++);
      } else if (is_first) {
        frame = selection_.contexts().LeafOf(slice.ContextAt(at));
      }
      visit(frame,
            Strand{slice.ContextAt(at), static_cast<std::uint16_t>(next - at), static_cast<std::uint16_t>(level)});
    }
  }

  template <typename Visit>
  void EnterLeaves(const TreeSlice& slice, Visit& visit) const {
    for (std::size_t at = 0; at < slice.size(); ++at) {
      const ContextIndex context = slice.ContextAt(at);
      if (selection_.IsDropped(context)) continue;
      TreeSlice::Ascent ascent = slice.BelowLeafOf(at);
      const FrameIndex frame = selection_.Ascend(slice, ascent);
      visit(frame != kNoFrame ? frame : selection_.contexts().LeafOf(context),
            Strand{context, ascent.holder, ascent.levels_left});
    }
  }

  // These contexts lie far apart, so each block's memory is asked for before it is needed.
  template <typename Visit>
  void Ascend(std::span<const Strand> strands, Visit& visit) const {
    constexpr std::size_t kBlock = 64;
    for (std::size_t first = 0; first < strands.size(); first += kBlock) {
      const std::span<const Strand> block = strands.subspan(first, std::min(kBlock, strands.size() - first));
      for (const Strand& strand : block) {
        tree_.SliceOf(strand.context).PrefetchAbove({strand.width_or_holder, strand.levels});
        PrefetchLine(selection_.contexts().ObservationsOf(strand.context).data());
      }
      for (const Strand& strand : block) {
        TreeSlice::Ascent ascent{strand.width_or_holder, strand.levels};
        const FrameIndex frame = selection_.Ascend(tree_.SliceOf(strand.context), ascent);
        visit(frame, Strand{strand.context, ascent.holder, ascent.levels_left});
      }
    }
  }

  const Selection selection_;
  const CallTree& tree_;
  const bool from_leaves_;
  std::vector<RunTotals<16>> runs_;  // By slice; only from the root.
};

}  // namespace memprofd
