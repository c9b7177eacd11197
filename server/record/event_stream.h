#pragma once

// Reads the events of all rings in the order of their times.
//
// A round takes the time first, and then reads the events from before that. An event that caused another, such as the
// free before an allocation at the same address, was published before the other's time was taken. So it is never
// left for a later round than its effect, except by the error of the clock, which ProcessBlocks allows for.

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "server/record/shared_file.h"

namespace memprofd::record {

struct Event {
  recorder::EventHead head;
  std::uint64_t time_ns;  // From the start of the recording. It never goes back.
  // A recorded program can write anything here at any time, so each word is read once and checked.
  std::span<const std::uint64_t> words;

  std::string TextAfter(std::size_t numbers) const;
};

// The next events of one ring, up to the first that another ring's precedes. It is a small value, so that a loop over
// it stays in registers.
class EventRun {
 public:
  // False at the end of the run.
  [[gnu::always_inline]] bool Next(Event& event) {
    if (!Peek() || ticks_ > last_ticks_) return false;
    const std::uint64_t* const words = words_ + position_ % recorder::kRingWords;
    __builtin_prefetch(words + kPrefetchedWords);
    const auto before = static_cast<std::uint64_t>(__uint128_t{round_ticks_ - ticks_} * nanoseconds_per_tick_ >> 32);
    now_ns_ = std::max(now_ns_, round_ns_ - std::min(before, round_ns_));
    event = {head_, now_ns_, {words + 2, words + head_.words()}};
    position_ += head_.words();
    return true;
  }

 private:
  friend class EventStream;
  static constexpr std::size_t kPrefetchedWords = 128;

  // Finds the head and the time of the next event. False if there is none, or if the ring is damaged.
  [[gnu::always_inline]] bool Peek() {
    while (position_ < end_) {
      const std::uint64_t offset = position_ % recorder::kRingWords;
      head_ = {words_[offset]};
      const bool is_skip = head_.kind() == recorder::EventKind::kSkip;
      if (head_.words() < (is_skip ? 1 : 2) || offset + head_.words() > recorder::kRingWords) break;
      if (!is_skip) {
        ticks_ = std::min(words_[offset + 1], max_ticks_);
        return true;
      }
      position_ += head_.words();
    }
    ticks_ = UINT64_MAX;
    return false;
  }

  const std::uint64_t* words_ = nullptr;
  std::uint64_t position_ = 0;
  std::uint64_t end_ = 0;
  recorder::EventHead head_{};
  std::uint64_t ticks_ = 0;
  std::uint64_t max_ticks_ = 0;  // No event of a thread that has ended is left for a later round.
  std::uint64_t last_ticks_ = 0;
  std::uint64_t now_ns_ = 0;
  std::uint64_t round_ticks_ = 0;
  std::uint64_t round_ns_ = 0;
  std::uint64_t nanoseconds_per_tick_ = 0;  // In units of 2^-32.
  std::uint32_t ring_ = 0;
};

class EventStream {
 public:
  explicit EventStream(SharedFile& file);

  // One round. Calls `sink.Open(ring, process)` for a new thread, `sink.Take(ring, run)` to read a run to its end, and
  // `sink.Close(ring)` after the last event of a thread that has ended.
  template <typename Sink>
  void Read(Sink& sink) {
    BeginRound();
    for (const std::uint32_t ring : opened_) sink.Open(ring, file_.header().rings[ring].process);
    while (!order_.empty()) {
      EventRun& stored = *order_.front();
      EventRun run = stored;
      run.last_ticks_ = order_.size() > 1 ? order_[1]->ticks_ : run.round_ticks_;
      run.now_ns_ = now_ns_;
      sink.Take(run.ring_, run);
      now_ns_ = run.now_ns_;
      stored.position_ = run.position_;
      stored.ticks_ = run.ticks_;
      if (run.ticks_ > run.round_ticks_) {
        EndRun(stored);
        order_.erase(order_.begin());
        continue;
      }
      // Few threads are busy at once, so moving one to its place beats a heap.
      std::size_t place = 1;
      for (; place < order_.size() && order_[place]->ticks_ < run.ticks_; ++place) order_[place - 1] = order_[place];
      order_[place - 1] = &stored;
    }
    now_ns_ = std::max(now_ns_, round_ns_);
    for (const std::uint32_t ring : ended_) {
      sink.Close(ring);
      rings_[ring] = {};
      file_.header().rings[ring].use = recorder::RingState::kFree;
    }
  }

  // Up to here everything has been read.
  std::uint64_t now_ns() const { return now_ns_; }
  // Whether a program has written over its ring, whose later events were then dropped.
  bool has_damage() const { return has_damage_; }

 private:
  struct Ring {
    std::uint64_t position = 0;
    bool is_open = false;
    bool is_damaged = false;
  };

  std::uint64_t ReadTicks() const;
  void BeginRound();
  void EndRun(const EventRun& run);

  SharedFile& file_;
  const std::chrono::steady_clock::time_point start_;
  const std::uint64_t start_ticks_;
  std::uint64_t round_ns_ = 0;
  std::uint64_t now_ns_ = 0;
  bool has_damage_ = false;
  std::vector<Ring> rings_;
  std::vector<EventRun> runs_;
  std::vector<EventRun*> order_;  // Ascending by the time of the next event.
  std::vector<std::uint32_t> opened_;
  std::vector<std::uint32_t> ended_;
};

}  // namespace memprofd::record
