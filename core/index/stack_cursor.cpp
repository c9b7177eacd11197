#include "core/index/stack_cursor.h"

#include <utility>

namespace memprofd {

std::span<const FrameIndex> StackCursor::Read(StackPosition position) {
  const auto at = static_cast<std::uint64_t>(position);
  return table_.reader().has_radix_stacks() ? ReadRadix(at) : ReadHashed(at);
}

std::span<FrameIndex> StackCursor::RoomAtEnd(std::size_t depth) {
  if (frames_.size() < depth) {
    frames_.resize(2 * depth);
    slots_.resize(2 * depth);
    depth_ = 0;
  }
  return std::span(frames_).last(depth);
}

std::span<const FrameIndex> StackCursor::ReadRadix(std::uint64_t at) {
  const RadixStacks radix = table_.reader().radix_stacks();  // A copy that no store can alias stays in registers.
  const std::span<FrameIndex> stack = RoomAtEnd(radix.Depth(at));
  const std::span<std::uint64_t> slots = std::span(slots_).last(stack.size());
  const std::size_t earlier_depth = std::exchange(depth_, 0);  // Nothing is kept of a walk that fails.
  if (stack.size() > earlier_depth) std::fill_n(slots.begin(), stack.size() - earlier_depth, 0);
  std::size_t i = 0;
  for (; i < stack.size(); ++i) {
    const std::uint32_t frame = radix.Step(at);
    if (slots[i] == at) break;  // The same slot, with as many frames to go. No frame is in slot 0.
    slots[i] = at;
    stack[i] = table_.AtArrayIndex(frame);
  }
  depth_ = stack.size();
  kept_ = stack.size() - i;
  return stack;
}

std::span<const FrameIndex> StackCursor::ReadHashed(std::uint64_t offset) {
  ByteCursor ids = table_.reader().hashed_stacks().FrameIdsAt(offset);
  const std::span<FrameIndex> stack = RoomAtEnd(ids.left() / sizeof(std::uint64_t));
  for (FrameIndex& frame : stack) {
    const std::uint64_t id = ids.ReadU64();
    frame = table_.WithId(id, ids.offset() - sizeof id);
  }
  return stack;
}

}  // namespace memprofd
