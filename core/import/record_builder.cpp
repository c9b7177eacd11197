#include "core/import/record_builder.h"

#include <algorithm>

namespace memprofd {

StackIndex RecordBuilder::AddStack(std::span<const AddressChain* const> addresses) {
  stack_.clear();
  for (const AddressChain* chain : addresses) {
    // The allocation itself is no call site, though the inlined calls that lead to it are.
    AddCallSites(*chain, stack_.empty() ? 1 : 0);
    for (const FrameIndex frame : chain->frames) stack_.push_back(frame);
  }
  if (stack_.size() > kMaxStackDepth) {
    Fail(ErrorCode::kTooLarge, "a stack has {} frames, and the limit is {}; run with a smaller malloc_context_size",
         stack_.size(), kMaxStackDepth);
  }
  return draft_.stacks.Intern(stack_);
}

void RecordBuilder::AddObservation(const AddressChain& leaf, DraftAlloc observation) {
  for (const FrameIndex frame : leaf.frames) draft_.RecordOf(GuidAt(frame)).allocs.push_back(observation);
}

// Gives the whole chain to the functions of its frames from `first` on, once for each function and address.
void RecordBuilder::AddCallSites(const AddressChain& chain, std::size_t first) {
  if (chain.number >= filed_frames_.size()) filed_frames_.resize(chain.number + 1);
  const std::span<const FrameIndex> frames = chain.frames;
  std::size_t& filed = filed_frames_[chain.number];
  for (; filed + first < frames.size(); ++filed) {
    const Guid guid = GuidAt(frames[frames.size() - 1 - filed]);
    if (std::ranges::any_of(frames.last(filed), [&](FrameIndex outer) { return GuidAt(outer) == guid; })) continue;
    draft_.RecordOf(guid).calls.push_back({draft_.stacks.Intern(frames)});
  }
}

}  // namespace memprofd
