#include "core/format/stack_series.h"

#include <utility>

#include "core/base/vectors.h"

namespace memprofd {

ContextId StackSeries::LastId() {
  if (ids_.empty()) {
    for (const Lane& lane : std::span(lanes_.data(), lane_count_)) hasher_.Add(Expand(lane, hashed_frames_));
    ids_ = hasher_.TakeIds();
  }
  return ids_[last_lane_];
}

void StackSeries::WalkRadixBatch(std::size_t count) {
  const RadixStacks radix = reader_.radix_stacks();  // A copy that no store can alias stays in registers.
  const std::span<Lane> lanes(lanes_.data(), count);
  for (const Lane& lane : lanes) radix.PrefetchRun(lane.at);
  std::array<Lane*, kBatch> unfinished{};
  std::size_t unfinished_count = 0;
  std::size_t total = 0;
  for (std::size_t i = 0; i < count; ++i) {
    lanes[i].begin = lanes[i].filled = total;
    lanes[i].end = total + radix.Depth(lanes[i].at);
    lanes[i].next = radix.SlotAfter(lanes[i].at);
    total = lanes[i].end + RadixStacks::kRunWords;
    if (lanes[i].end > lanes[i].begin) unfinished[unfinished_count++] = &lanes[i];
  }
  std::uint32_t* const indexes = ScratchSpan(indexes_, total).data();

  // Each round takes one run of every stack, and asks for the next.
  while (unfinished_count > 0) {
    for (Lane* lane : std::span(unfinished.data(), std::exchange(unfinished_count, 0))) {
      std::size_t filled = lane->filled;
      std::uint64_t at = lane->at;
      if (const std::size_t run = std::min(radix.CopyRun(lane->next, indexes + filled), lane->end - filled)) {
        filled += run;
        at = lane->next + run - 1;
      } else {
        indexes[filled++] = radix.Step(at);
      }
      lane->at = at;
      lane->next = radix.SlotAfter(at);
      lane->filled = filled;
      radix.PrefetchRun(lane->next);
      unfinished[unfinished_count] = lane;
      unfinished_count += filled < lane->end ? 1 : 0;
    }
  }
  for (const Lane& lane : lanes) {
    for (std::size_t i = lane.begin; i < lane.end; ++i) radix.PrefetchFrame(indexes[i]);
  }
}

std::span<const Frame> StackSeries::GatherFrames(const Lane& lane, Stack& buffer) const {
  const RadixStacks radix = reader_.radix_stacks();
  const std::span<Frame> stack = ScratchSpan(buffer, lane.end - lane.begin);
  const std::uint32_t* index = indexes_.data() + lane.begin;
  for (Frame& frame : stack) frame = radix.FrameAt(*index++);
  return stack;
}

void StackSeries::LocateHashedBatch(std::size_t count) {
  const HashedStacks& hashed = reader_.hashed_stacks();
  const std::span<Lane> lanes(lanes_.data(), count);
  for (const Lane& lane : lanes) hashed.stack_table().PrefetchBucket(lane.at);
  for (const Lane& lane : lanes) hashed.stack_table().PrefetchItems(lane.at);
  for (Lane& lane : lanes) lane.at = hashed.Locate(StackRef{lane.at});
}

std::span<const Frame> StackSeries::LookUpFrames(const Lane& lane, Stack& buffer) {
  const HashedStacks& hashed = reader_.hashed_stacks();
  if (by_id_.size() > kMaxRememberedFrames) by_id_.clear();
  ByteCursor ids = hashed.FrameIdsAt(lane.at);
  const std::span<Frame> stack = ScratchSpan(buffer, ids.left() / sizeof(std::uint64_t));
  for (Frame& frame : stack) {
    const std::uint64_t id = ids.ReadU64();
    const auto found = by_id_.find(id);
    frame = found != by_id_.end() ? found->second
                                  : by_id_.emplace(id, hashed.FrameWithId(id, ids.offset() - sizeof id)).first->second;
  }
  return stack;
}

}  // namespace memprofd
