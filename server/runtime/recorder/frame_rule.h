#pragma once

// How to get from a frame to its caller's, read from .eh_frame once for each return address.
//
// A walk needs only three registers: the return address, the stack pointer and the frame pointer. For nearly all
// code, the caller's stack pointer is one of the latter two plus a constant, and the return address lies just below
// it. Such a rule fits in 32 bits, so a cache entry with its address is one atomic word, and needs no lock.

#include <array>
#include <atomic>
#include <bit>

#include "server/runtime/recorder/system.h"

namespace memprofd::recorder {

struct FrameRule {
  enum Kind : std::uint32_t {
    kOutermost,  // Also code without unwind tables, such as generated code.
    kFromStackPointer,
    kFromFramePointer,
    kComplex,  // For the general unwinder.
  };

  Kind kind : 2;
  std::uint32_t frame_words : 20;          // From that register up to the caller's stack pointer.
  std::uint32_t frame_pointer_words : 10;  // From there down to the caller's frame pointer; 0 if that is not saved.
};

class FrameRules {
 public:
  FrameRule At(Address return_address) {
    Set& set = sets_[return_address % kSets];
    for (const std::atomic<std::uint64_t>& way : set) {
      const std::uint64_t entry = way.load(std::memory_order_relaxed);
      if (entry >> 32 == return_address / kSets) return std::bit_cast<FrameRule>(static_cast<std::uint32_t>(entry));
    }
    return Load(return_address, set);
  }

  // For when a module has been unloaded, and another may take its addresses.
  void Clear();

 private:
  // With this many, the rest of a 47-bit address fits in 32 bits. An empty entry says kOutermost of the first page.
  static constexpr std::uint64_t kSets = 1 << 15;
  using Set = std::array<std::atomic<std::uint64_t>, 2>;

  static FrameRule Load(Address return_address, Set& set);

  std::array<Set, kSets> sets_;
};

}  // namespace memprofd::recorder
