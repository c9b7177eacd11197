#pragma once

#include <stop_token>

#include "core/base/large_vector.h"
#include "core/base/renumbering.h"
#include "core/index/frame_table.h"

namespace memprofd {

// The different stacks among those at some positions, compared by their frames.
struct DistinctStacks {
  // One element for each different stack, in file order.
  LargeVector<StackPosition> positions;
  LargeVector<FrameIndex> leaves;  // kNoFrame for an empty stack.
  Renumbering renumbering;         // From the positions given to those elements.
};

// Walks every stack once, and so checks it. The positions ascend.
DistinctStacks FindDistinctStacks(const FrameTable& frames, LargeVector<StackPosition> positions,
                                  const std::stop_token& stop);

}  // namespace memprofd
