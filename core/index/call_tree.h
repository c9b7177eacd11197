#pragma once

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "core/base/vectors.h"
#include "core/index/context_table.h"

namespace memprofd {

// The stacks of up to kMaxContexts consecutive contexts, as a front-coded tree. With the root first, each context
// stores only the frames after the prefix that it shares with the context before it:
//
//   context  stack            shared  stored
//   0        main Load Parse  0       main Load Parse
//   1        main Load Grow   2       Grow
//   2        main Serve       1       Serve
//
// Each stored frame is a node, and the contexts through it are a run that starts at the one that stores it: `Load` has
// contexts 0 and 1. So a node's totals are a difference of two running sums, and no child pointers are needed.
// Contexts are numbered from 0 within the slice, and levels from the root.
class TreeSlice {
 public:
  static constexpr std::size_t kMaxContexts = 4096;

  // How far a walk from a leaf to the root has got.
  struct Ascent {
    std::uint16_t holder;  // The context that stores the frame that was visited last.
    std::uint16_t levels_left;
  };

  // A frame, and the contexts that go through it.
  struct Node {
    FrameIndex frame;
    std::uint16_t begin;
    std::uint16_t end;
  };
  struct NodeBuffer {
    std::vector<Node> nodes;
    std::vector<std::uint16_t> ends;
  };

  TreeSlice() = default;
  TreeSlice(const FrameTable& frames, const ContextTable& contexts, ContextIndex first);

  std::size_t size() const { return entries_.size() - 1; }
  std::size_t node_count() const { return frames_.size(); }
  ContextIndex ContextAt(std::size_t context) const { return static_cast<ContextIndex>(first_ + context); }

  std::size_t DepthOf(std::size_t context) const { return entries_[context].depth; }
  // The context stores the levels from this one to its depth.
  std::size_t SharedBy(std::size_t context) const { return entries_[context].shared; }

  FrameIndex FrameAt(std::size_t context, std::size_t level) const {
    const Entry& entry = entries_[context];
    assert(entry.shared <= level && level < entry.depth);
    return frames_[entry.first_node + level - entry.shared];
  }

  // The first later context that does not go through this one's node at that level.
  std::size_t EndOf(std::size_t context, std::size_t level) const {
    std::size_t end = context + 1;
    while (entries_[end].shared > level) end = entries_[end].next_nearer_root;
    return end;
  }

  Ascent BelowLeafOf(std::size_t context) const {
    return {static_cast<std::uint16_t>(context), entries_[context].depth};
  }
  // The next frame towards the root, or kNoFrame.
  FrameIndex Ascend(Ascent& ascent) const {
    if (ascent.levels_left == 0) return kNoFrame;
    if (ascent.levels_left-- == entries_[ascent.holder].shared) ascent.holder = entries_[ascent.holder].parent;
    return FrameAt(ascent.holder, ascent.levels_left);
  }

  // Prefetches the frame that `Ascend` would give.
  void PrefetchAbove(Ascent ascent) const {
    if (ascent.levels_left == 0) return;
    const Entry& last = entries_[ascent.holder];
    const Entry& entry = entries_[ascent.levels_left == last.shared ? last.parent : ascent.holder];
    PrefetchLine(frames_.data() + entry.first_node + (ascent.levels_left - entry.shared - 1));
  }

  // The nodes whose frame `is_wanted`, each before those below it, in `buffer`. A pass over such a list has no branch
  // that depends on the tree's shape, so its cache misses overlap.
  template <typename IsWanted>
  std::span<const Node> ListNodes(NodeBuffer& buffer, IsWanted is_wanted) const {
    constexpr std::size_t kUsualFill = 32;
    Node* const last = ScratchSpan(buffer.nodes, frames_.size()).data() + frames_.size();
    // By level: the first context after the present one that shares no more than that.
    std::uint16_t* const ends = ScratchSpan(buffer.ends, max_depth_ + kUsualFill).data();
    std::fill_n(ends, max_depth_, size());
    Node* first = last;
    const FrameIndex* frame = frames_.data() + frames_.size();
    for (auto context = static_cast<std::uint16_t>(size()); context-- > 0;) {
      const std::size_t shared = entries_[context].shared;
      for (std::size_t level = entries_[context].depth; level-- > shared;) {
        first[-1] = {*--frame, context, ends[level]};
        first -= is_wanted(*frame) ? 1 : 0;
      }
      std::fill_n(ends + shared, kUsualFill, context);
      const std::size_t depth_before = context > 0 ? entries_[context - 1].depth : 0;
      for (std::size_t level = shared + kUsualFill; level < depth_before; ++level) ends[level] = context;
    }
    return {first, last};
  }

  std::uint64_t memory_bytes() const { return sizeof *this + BytesHeldBy(entries_, frames_); }

 private:
  static_assert(kMaxContexts <= UINT16_MAX && kMaxStackDepth <= UINT16_MAX);

  // What one context adds to the tree.
  struct Entry {
    std::uint32_t first_node = 0;
    std::uint16_t shared = 0;
    std::uint16_t depth = 0;
    // The nearest contexts before and after it that share less than it does. Unused when it shares nothing.
    std::uint16_t parent = 0;
    std::uint16_t next_nearer_root = 0;
  };

  void LinkEntries();

  ContextIndex first_{};
  std::size_t max_depth_ = 0;
  std::vector<Entry> entries_;  // And one after the last, which shares nothing.
  std::vector<FrameIndex> frames_;
};

// The contexts' stacks, for passes over all of them. It does not depend on thresholds, filters or names. LLVM writes
// V3 and V4 in call-tree order, where a million stacks of 40 frames take 8 million nodes. In any other order less is
// shared and a call path is several nodes, which costs time and changes no answer.
class CallTree {
 public:
  CallTree(const FrameTable& frames, const ContextTable& contexts, const std::stop_token& stop);

  static std::size_t SliceCountFor(std::size_t contexts) {
    return (contexts + TreeSlice::kMaxContexts - 1) / TreeSlice::kMaxContexts;
  }
  static std::size_t SliceNumberOf(ContextIndex context) { return context / TreeSlice::kMaxContexts; }
  static std::size_t WithinSlice(ContextIndex context) { return context % TreeSlice::kMaxContexts; }

  std::span<const TreeSlice> slices() const { return slices_; }
  const TreeSlice& SliceOf(ContextIndex context) const { return slices_[SliceNumberOf(context)]; }

  std::uint64_t memory_bytes() const;

 private:
  std::vector<TreeSlice> slices_;
};

}  // namespace memprofd
