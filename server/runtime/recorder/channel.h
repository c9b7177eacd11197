#pragma once

// This process's side of the shared file: its rings, and the events that go into them.

#include <sys/single_threaded.h>
#include <x86intrin.h>

#include <bit>
#include <initializer_list>
#include <string_view>

#include "server/runtime/recorder/protocol.h"
#include "server/runtime/recorder/system.h"
#include "server/runtime/recorder/unwinder.h"

namespace memprofd::recorder {

// Maps the file that `variable`, the value of kChannelVariable, leads to. False if it is not to be had.
bool OpenChannel(const char* variable);
// Null unless it is open.
Header* SharedHeader();

// Maps an unused part of the file, of kShadowBytes, and gives its number. The address is 0 if none is to be had.
struct ShadowPart {
  Address address = 0;
  std::uint32_t number = 0;
};
ShadowPart MapShadowPart();

// A thread's ring, with what it needs to fill it. It is kept for the next thread that gets this ring.
class Writer {
 public:
  // Room for an event of that many words, with its head and time filled in. It waits while the ring is full.
  std::uint64_t* Begin(EventKind kind, std::uint8_t flags, std::uint32_t words, std::uint32_t kept_frames = 0) {
    if (written_ + words > limit_) [[unlikely]] {
      StartNextHalf();
    }
    std::uint64_t* const event = words_ + written_ % kRingWords;
    event[0] = std::bit_cast<std::uint64_t>(EventHead{kind, flags, static_cast<std::uint16_t>(words),
                                                      static_cast<std::uint16_t>(libc.sched_getcpu()),
                                                      static_cast<std::uint16_t>(kept_frames)});
    event[1] = Now();
    written_ += words;
    return event + 2;
  }
  void Publish() { state_->written.store(written_, std::memory_order_release); }

  void Send(EventKind kind, std::initializer_list<std::uint64_t> words = {}, std::string_view text = {},
            std::uint8_t flags = 0);
  // Waits until `record` has acted on all events so far.
  void Flush() { AwaitRead(written_); }

  Unwinder& unwinder() { return unwinder_; }
  bool uses_general_unwinder() const { return uses_general_unwinder_; }
  std::uint32_t process() const { return process_; }

  // Null if there is no ring or no memory for the calling thread.
  static Writer* Open(std::uint32_t process, bool has_robust_list);

 private:
  // `record` orders the threads' events by time. So the clock may not be read before a load that came earlier, such as
  // that of a pointer from another thread.
  std::uint64_t Now() const {
    if (!uses_cycle_counter_) return MonotonicNanoseconds();
    if (__libc_single_threaded == 0) _mm_lfence();
    return __rdtsc();
  }
  static std::uint64_t MonotonicNanoseconds();
  void StartNextHalf();
  void AwaitRead(std::uint64_t position);

  std::uint64_t* words_;
  RingState* state_;
  std::uint64_t written_;
  std::uint64_t limit_;  // The end of the half that is being filled.
  std::uint32_t process_;
  bool uses_cycle_counter_;
  bool uses_general_unwinder_;
  Unwinder unwinder_;
};

}  // namespace memprofd::recorder
