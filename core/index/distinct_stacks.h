#pragma once

#include <cstdint>
#include <limits>

#include "core/base/large_vector.h"
#include "core/base/renumbering.h"
#include "core/index/frame_table.h"

namespace memprofd {

// An index into the table of contexts.
using ContextIndex = std::uint32_t;

inline constexpr FrameIndex kNoFrame = std::numeric_limits<FrameIndex>::max();

// The different stacks among those at some positions, compared by their frames.
struct DistinctStacks {
  // One element for each different stack, in file order.
  LargeVector<StackPosition> positions;
  LargeVector<FrameIndex> leaves;  // kNoFrame for an empty stack.
  Renumbering renumbering;         // From the positions given to those elements.
  std::size_t max_depth = 0;
};

// Walks every stack once, and so checks it. The positions ascend.
DistinctStacks FindDistinctStacks(const FrameTable& frames, LargeVector<StackPosition> positions);

}  // namespace memprofd
