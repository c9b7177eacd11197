#include "server/record/stack_tree.h"

#include <new>

namespace memprofd::record {

CapturedFrame AddressSpace::FrameAt(std::uint64_t return_address) const {
  const std::uint64_t call = return_address - 1;
  const auto found = by_end_.upper_bound(call);
  if (found == by_end_.end() || call < found->second.begin) return {};
  return {.module = found->second.module, .address = call - found->second.load_bias};
}

std::uint32_t StackTree::NodeOf(const CapturedFrame& frame) {
  if (const auto known = nodes_.find(frame); known != nodes_.end()) return known->second;
  if (capture_.frames.size() == UINT32_MAX) throw std::bad_alloc();
  capture_.frames.push_back(frame);
  return nodes_[frame] = static_cast<std::uint32_t>(capture_.frames.size() - 1);
}

std::uint32_t StackTree::ContextAt(std::uint32_t node, bool starts_in_sanitizer) {
  if (const auto known = contexts_.find(node); known != contexts_.end()) return known->second;
  capture_.contexts.push_back({.frame = node, .starts_in_sanitizer = starts_in_sanitizer});
  return contexts_[node] = static_cast<std::uint32_t>(capture_.contexts.size() - 1);
}

}  // namespace memprofd::record
