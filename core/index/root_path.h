#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/index/frame_table.h"

namespace memprofd {

// Follows a series of stacks as a walk through their call tree. In file order, neighbours share most of their
// root end, so a pass that only handles the frames that differ does a fraction of the work.
class RootPath {
 public:
  // Calls `leave()` for each frame of the last stack that this one lacks, leaf first, and then `enter(frame)` for
  // each new one, root first. An empty stack leaves everything.
  template <typename Leave, typename Enter>
  void MoveTo(std::span<const FrameIndex> stack, Leave leave, Enter enter) {
    const auto [old_rest, new_rest] = std::mismatch(frames_.begin(), frames_.end(), stack.rbegin(), stack.rend());
    for (auto left = frames_.end() - old_rest; left > 0; --left) {
      frames_.pop_back();
      leave();
    }
    for (auto frame = new_rest; frame != stack.rend(); ++frame) {
      frames_.push_back(*frame);
      enter(*frame);
    }
  }

 private:
  std::vector<FrameIndex> frames_;  // Root first.
};

}  // namespace memprofd
