#pragma once

// Finds the call stack of an allocation.
//
// The outer part of a thread's stack seldom changes between two allocations. So the unwinder keeps the previous
// stack, and steps outwards by cached rules only until it meets a frame of that one. One equal frame proves nothing
// about those beyond it, so it then checks every word that a full walk would read. Those loads do not depend on each
// other, which makes them several times as fast as the walk.
//
// A frame without a simple rule, such as a signal's, leaves the whole stack to libgcc's general unwinder.

#include <array>
#include <cstdint>
#include <span>

#include "server/runtime/recorder/protocol.h"
#include "server/runtime/recorder/system.h"

namespace memprofd::recorder {

// What `__builtin_frame_address(0)` points at. The stack starts with that function's caller.
struct EntryFrame {
  Address frame_pointer;
  Address return_address;
};

// For one thread. Zeroed memory is a valid unwinder.
class Unwinder {
 public:
  struct Frame {
    Address return_address;
    Address stack_pointer;
    Address frame_pointer;
    Address saved_frame_pointer_at;  // Where the caller's is, if a walk beyond the caller depends on that. Or 0.
    bool needs_frame_pointer;        // A walk from this frame outwards depends on `frame_pointer`.
  };

  void Unwind(const EntryFrame* entry, bool is_general);
  // Makes the next stack keep no frames.
  void Forget() { depth_ = 0; }

  // Outermost first.
  std::span<const Frame> stack() const { return {frames_.data(), depth_}; }
  // How many of those the previous stack had too.
  std::uint32_t kept() const { return kept_; }
  // Whether it lacks its outermost frames, for having more than kMaxFrames.
  bool is_cut() const { return is_cut_; }

 private:
  bool WalkByRules(const EntryFrame* entry);
  void WalkGenerally(const EntryFrame* entry);
  std::uint32_t CheckCallers(std::uint32_t index) const;
  void TakeNewFrames(std::uint32_t kept, std::uint32_t count);

  std::uint32_t depth_;
  std::uint32_t kept_;
  std::uint32_t unload_count_;
  bool is_cut_;
  bool is_reusable_;  // Whether checking the stack's words shows that a walk would give it again.
  std::array<Frame, kMaxFrames> frames_;
  std::array<Frame, kMaxFrames> new_frames_;  // Innermost first.
};

// Whether one of the `count` innermost frames is in one of the functions.
bool IsCalledFrom(const EntryFrame* entry, std::span<const AddressRange> functions, int count);

// Drops what all threads have cached about code addresses.
void ForgetUnloadedCode();

}  // namespace memprofd::recorder
