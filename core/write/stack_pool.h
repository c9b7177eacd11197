#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/hash.h"
#include "core/index/frame_table.h"
#include "core/model/frame.h"

namespace memprofd {

// An index into a StackPool.
using StackIndex = std::uint32_t;

// Holds each distinct frame and each distinct stack once, numbered in order of first appearance.
class StackPool {
 public:
  // The frames of all distinct stacks together, which is 4 GiB. It also keeps every index within an i32.
  static constexpr std::uint64_t kMaxTotalDepth = 1ULL << 30;
  // Throws kTooLarge past that.
  static void CheckTotalDepth(std::uint64_t frames);

  FrameIndex Intern(const Frame& frame);
  // Leaf first.
  StackIndex Intern(std::span<const FrameIndex> stack);

  std::span<const Frame> frames() const { return frames_; }
  std::size_t stack_count() const { return starts_.size() - 1; }
  std::uint64_t total_depth() const { return stack_frames_.size(); }
  // Valid until the next stack is interned.
  std::span<const FrameIndex> operator[](StackIndex stack) const {
    return {stack_frames_.data() + starts_[stack], stack_frames_.data() + starts_[stack + 1]};
  }

 private:
  std::vector<Frame> frames_;
  HashMap<Frame, FrameIndex> frame_indexes_;
  std::vector<FrameIndex> stack_frames_;
  std::vector<std::uint32_t> starts_ = {0};
  HashMap<std::uint64_t, StackIndex> by_hash_;  // A stack whose hash is taken has the next free one.
};

}  // namespace memprofd
