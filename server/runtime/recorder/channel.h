#pragma once

// This process's side of the shared file: its rings, and the events that go into them.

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
  [[gnu::always_inline]] std::uint64_t* Begin(EventKind kind, std::uint8_t flags, std::uint32_t words,
                                              std::uint32_t kept_frames = 0) {
    if (written_ + words > limit_) [[unlikely]] {
      StartNextHalf();
    }
    const std::uint64_t start = written_;
    std::uint64_t* const event = words_ + start % kRingWords;
    // The reader's processor has this memory in its cache, and would otherwise hold each store up.
    asm("prefetchw %0" : : "m"(words_[(start + kPrefetchedWords) % kRingWords]));
    written_ = start + words;
    const std::int32_t cpu = *cpu_;
    event[0] = EventHead::Of(kind, flags, words, cpu >= 0 ? cpu : libc.sched_getcpu(), kept_frames).bits;
    event[1] = Now();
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
  static constexpr std::uint64_t kPrefetchedWords = 128;

  // A fence before the counter would cost a third of the recorder's time. Without one it may be read a little before an
  // earlier load has finished, which `record` allows for.
  std::uint64_t Now() const { return uses_cycle_counter_ ? __rdtsc() : MonotonicNanoseconds(); }
  static std::uint64_t MonotonicNanoseconds();
  void StartNextHalf();
  void AwaitRead(std::uint64_t position);

  std::uint64_t* words_;
  RingState* state_;
  const volatile std::int32_t* cpu_;  // The kernel keeps it current, or leaves it negative.
  std::uint64_t written_;
  std::uint64_t limit_;  // The end of the half that is being filled.
  std::uint32_t process_;
  bool uses_cycle_counter_;
  bool uses_general_unwinder_;
  Unwinder unwinder_;
};

}  // namespace memprofd::recorder
