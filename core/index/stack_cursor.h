#pragma once

#include <span>
#include <vector>

#include "core/index/frame_table.h"

namespace memprofd {

// Reads stacks as indexes into a frame table, for passes in file order. There a stack of the radix array soon joins
// the one before it, and the cursor keeps their common root end instead of walking it again. For one thread.
class StackCursor {
 public:
  explicit StackCursor(const FrameTable& table) : table_(table) {}

  // The stack, leaf first, until the next call.
  std::span<const FrameIndex> Read(StackPosition position);

  // How many frames at the root end of that stack are known to be those of the one before it.
  std::size_t kept() const { return kept_; }

 private:
  std::span<FrameIndex> RoomAtEnd(std::size_t depth);
  std::span<const FrameIndex> ReadRadix(std::uint64_t at);
  std::span<const FrameIndex> ReadHashed(std::uint64_t offset);

  const FrameTable& table_;
  // The last stack lies at the end of both, so that root ends line up.
  std::vector<FrameIndex> frames_;
  std::vector<std::uint64_t> slots_;  // Where in the radix array each frame was.
  std::size_t depth_ = 0;
  std::size_t kept_ = 0;
};

}  // namespace memprofd
