#pragma once

#include <cstdint>
#include <functional>

#include "core/format/hash_table.h"
#include "core/format/stack_parts.h"

namespace memprofd {

// The stacks of V0 to V2: lists of keys into the frame table. V0 and V1 keep them inside the records, and V2 in the
// call-stack table.
class HashedStacks {
 public:
  HashedStacks() = default;
  explicit HashedStacks(const Layout& layout);

  // The file offset of the stack's first frame id, which `FrameIdsAt` takes.
  std::uint64_t Locate(StackRef stack) const;
  // A whole number of ids, leaf first, and no more than kMaxStackDepth.
  ByteCursor FrameIdsAt(std::uint64_t offset) const;

  // `offset` is where the id was read, for the message if it is unknown.
  Frame FrameWithId(std::uint64_t id, std::uint64_t offset) const;
  [[noreturn]] static void FailAtFrameId(std::uint64_t id, std::uint64_t offset);

  std::uint64_t frame_count() const { return frames_.size(); }
  void ForEachFrame(const std::function<void(std::uint64_t id, const Frame&)>& visit) const;
  // Empty before V2.
  const HashTable& stack_table() const { return stacks_; }

 private:
  bool has_stack_table_ = false;
  ByteCursor stack_bytes_;
  HashTable frames_;
  HashTable stacks_;
};

}  // namespace memprofd
