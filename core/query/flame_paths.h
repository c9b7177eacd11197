#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "core/query/selection.h"

namespace memprofd {

// A position in the stacks of one or more contexts that have had the same frames so far.
struct PathCursor {
  ContextIndex context;
  // Walking from the root, these are the length of the run of contexts that starts at `context`, and how many frames
  // have been passed. Walking from the leaves, they are the TreeSlice::Ascent of that one context.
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
  std::vector<PathCursor> Start() const;

  // Calls `visit(frame, cursor)` for each cursor, moved on by one visible frame. A run splits where its
  // stacks part. The frame is kNoFrame where a path has ended.
  template <typename Visit>
  void Step(std::span<const PathCursor> cursors, bool is_first, Visit visit) const {
    if (from_leaves_ && !is_first) return Ascend(cursors, visit);
    for (const PathCursor& cursor : cursors) {
      const TreeSlice& slice = tree_.SliceOf(cursor.context);
      from_leaves_ ? EnterLeaves(slice, visit) : Descend(slice, cursor, is_first, visit);
    }
  }

  // For a cursor that `Step` has made.
  [[gnu::always_inline]] void AddTo(Totals& sum, const PathCursor& cursor) const {
    if (from_leaves_ || cursor.width_or_holder == 1) return selection_.AddTo(sum, cursor.context);
    const std::size_t begin = CallTree::WithinSlice(cursor.context);
    runs_[CallTree::SliceNumberOf(cursor.context)].AddTo(sum, begin, begin + cursor.width_or_holder);
  }

 private:
  template <typename Visit>
  void Descend(const TreeSlice& slice, const PathCursor& cursor, bool is_first, Visit& visit) const {
    const std::size_t begin = CallTree::WithinSlice(cursor.context);
    for (std::size_t at = begin, next = 0; at < begin + cursor.width_or_holder; at = next) {
      // Frames beyond `cursor.levels` that it shares with the context before were found hidden there, so skip them.
      std::size_t level = std::max<std::size_t>(cursor.levels, slice.SharedBy(at));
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
            PathCursor{slice.ContextAt(at), static_cast<std::uint16_t>(next - at), static_cast<std::uint16_t>(level)});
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
            PathCursor{context, ascent.holder, ascent.levels_left});
    }
  }

  // These contexts lie far apart, so each block's memory is prefetched, which saves a fifth of the time.
  template <typename Visit>
  void Ascend(std::span<const PathCursor> cursors, Visit& visit) const {
    constexpr std::size_t kBlock = 64;
    for (std::size_t first = 0; first < cursors.size(); first += kBlock) {
      const std::span<const PathCursor> block = cursors.subspan(first, std::min(kBlock, cursors.size() - first));
      for (const PathCursor& cursor : block) {
        tree_.SliceOf(cursor.context).PrefetchAbove({cursor.width_or_holder, cursor.levels});
        PrefetchLine(selection_.contexts().ObservationsOf(cursor.context).data());
      }
      for (const PathCursor& cursor : block) {
        TreeSlice::Ascent ascent{cursor.width_or_holder, cursor.levels};
        const FrameIndex frame = selection_.Ascend(tree_.SliceOf(cursor.context), ascent);
        visit(frame, PathCursor{cursor.context, ascent.holder, ascent.levels_left});
      }
    }
  }

  const Selection selection_;
  const CallTree& tree_;
  const bool from_leaves_;
  std::vector<RunTotals<24>> runs_;  // By slice; only from the root.
};

}  // namespace memprofd
