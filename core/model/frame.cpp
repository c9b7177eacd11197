#include "core/model/frame.h"

#include <cstring>

#include "core/base/blake3.h"

namespace memprofd {

void StackHasher::Add(std::span<const Frame> stack) {
  constexpr std::size_t kHashedBytes = 16;
  static_assert(offsetof(Frame, is_inline) == kHashedBytes);
  const std::size_t start = ends_.empty() ? 0 : ends_.back();
  ends_.push_back(start + stack.size() * kHashedBytes);
  if (bytes_.size() < ends_.back()) bytes_.resize(ends_.back());
  char* const out = bytes_.data() + start;
  for (std::size_t i = 0; i < stack.size(); ++i) std::memcpy(out + i * kHashedBytes, &stack[i], kHashedBytes);
}

std::vector<ContextId> StackHasher::TakeIds() {
  std::vector<std::string_view> inputs;
  inputs.reserve(ends_.size());
  for (std::size_t start = 0; const std::size_t end : ends_) {
    inputs.emplace_back(bytes_.data() + start, end - start);
    start = end;
  }
  ends_.clear();
  std::vector<ContextId> ids;
  ids.reserve(inputs.size());
  for (const std::uint64_t hash : Blake3Prefixes(inputs)) ids.push_back(ContextId{hash});
  return ids;
}

ContextId FullStackId(std::span<const Frame> stack) {
  StackHasher hasher;
  hasher.Add(stack);
  return hasher.TakeIds().front();
}

}  // namespace memprofd
