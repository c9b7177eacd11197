#include "server/record/stack_tree.h"

#include <new>
#include <utility>

namespace memprofd::record {

CapturedCall AddressSpace::CallBefore(std::uint64_t return_address) const {
  const std::uint64_t call = return_address - 1;
  const auto found = by_end_.upper_bound(call);
  if (found == by_end_.end() || call < found->second.begin) return {};
  return {found->second.module, call - found->second.load_bias};
}

StackTree::StackTree(Capture& capture) : capture_(capture), frames_(1), has_several_callees_(1) { IndexOf({}); }

std::uint32_t StackTree::IndexOf(const CapturedCall& call) {
  // An address in a file is far below 2^40, and there are far fewer than 2^24 modules.
  const std::uint64_t key = std::uint64_t{call.module} << 40 ^ call.address;
  if (const auto known = calls_.find(key); known != calls_.end()) return known->second;
  capture_.calls.push_back(call);
  return calls_[key] = static_cast<std::uint32_t>(capture_.calls.size() - 1);
}

std::uint32_t StackTree::FindCallee(std::uint32_t frame, std::uint32_t call) {
  const auto key_of = [frame](std::uint32_t of_call) { return std::uint64_t{frame} << 32 | of_call; };
  const std::uint32_t last = frames_[frame].last_callee;
  if (has_several_callees_[frame]) {
    if (const auto known = callees_.find(key_of(call)); known != callees_.end()) {
      return frames_[frame].last_callee = known->second;
    }
  } else if (last != 0) {
    callees_[key_of(frames_[last].call)] = last;
    has_several_callees_[frame] = true;
  }
  if (frames_.size() == UINT32_MAX) throw std::bad_alloc();
  const auto callee = static_cast<std::uint32_t>(frames_.size());
  has_several_callees_.push_back(false);
  frames_.push_back({frame, call});
  if (last != 0) callees_[key_of(call)] = callee;
  return frames_[frame].last_callee = callee;
}

std::uint32_t StackTree::ContextAt(std::uint32_t frame, bool starts_in_sanitizer) {
  if (frames_[frame].context != kNoContext) return frames_[frame].context;
  capture_.contexts.push_back({.frame = frame, .starts_in_sanitizer = starts_in_sanitizer});
  return frames_[frame].context = static_cast<std::uint32_t>(capture_.contexts.size() - 1);
}

void StackTree::Finish() {
  callees_ = HashMap<std::uint64_t, std::uint32_t>();
  capture_.frames.reserve(frames_.size());
  for (const Frame& frame : std::exchange(frames_, {})) capture_.frames.push_back({frame.caller, frame.call});
}

}  // namespace memprofd::record
