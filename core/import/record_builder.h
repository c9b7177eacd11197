#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/write/draft.h"

namespace memprofd {

// The frames of one code address, innermost first. There is at least one.
struct AddressChain {
  std::uint32_t number = 0;  // Dense, from 0.
  std::vector<FrameIndex> frames;
};

// Files stacks of addresses under their functions, as llvm-profdata does.
class RecordBuilder {
 public:
  explicit RecordBuilder(Draft& draft) : draft_(draft) {}

  // Adds the call sites of a stack, which is innermost first and not empty.
  StackIndex AddStack(std::span<const AddressChain* const> addresses);
  // Adds an observation of that stack, whose first address is `leaf`.
  void AddObservation(const AddressChain& leaf, DraftAlloc observation);

 private:
  Guid GuidAt(FrameIndex frame) const { return draft_.stacks.frames()[frame].guid; }
  void AddCallSites(const AddressChain& chain, std::size_t first);

  Draft& draft_;
  std::vector<FrameIndex> stack_;
  std::vector<std::size_t> filed_frames_;  // By chain: how many of its outer frames have their call site.
};

}  // namespace memprofd
