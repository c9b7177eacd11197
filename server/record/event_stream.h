#pragma once

// Reads the events of all rings in the order of their times.
//
// A round takes the time first, and then reads the events from before that. An event that caused another, such as the
// free before an allocation at the same address, was published before the other's time was taken. So it is never
// left for a later round than its effect.

#include <algorithm>
#include <bit>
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

class EventStream {
 public:
  explicit EventStream(SharedFile& file);

  // One round. Calls `sink.Open(ring, process)` for a new thread, `sink.Take(ring, event)` for each event, and
  // `sink.Close(ring)` after the last of a thread that has ended.
  template <typename Sink>
  void Read(Sink& sink) {
    BeginRound();
    for (const std::uint32_t ring : opened_) sink.Open(ring, file_.header().rings[ring].process);
    const auto is_later = [](const Cursor& a, const Cursor& b) { return a.ticks > b.ticks; };
    std::ranges::make_heap(cursors_, is_later);
    while (!cursors_.empty()) {
      std::ranges::pop_heap(cursors_, is_later);
      Cursor& cursor = cursors_.back();
      const std::uint64_t others = cursors_.size() > 1 ? cursors_.front().ticks : UINT64_MAX;
      bool has_more = false;
      do {
        const std::uint64_t* const words = cursor.words + cursor.position % recorder::kRingWords;
        now_ns_ = std::max(now_ns_, NanosecondsAt(cursor.ticks));
        sink.Take(cursor.ring, Event{cursor.head, now_ns_, {words + 2, words + cursor.head.words}});
        cursor.position += cursor.head.words;
      } while ((has_more = Peek(cursor)) && cursor.ticks <= others);
      if (has_more) {
        std::ranges::push_heap(cursors_, is_later);
      } else {
        SharedFile::MarkRead(file_.header().rings[cursor.ring], rings_[cursor.ring].position = cursor.position);
        cursors_.pop_back();
      }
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

  // At the next event of a ring.
  struct Cursor {
    std::uint64_t ticks;
    recorder::EventHead head;
    const std::uint64_t* words;
    std::uint64_t position;
    std::uint64_t end;
    std::uint32_t ring;
    bool has_ended;
  };

  std::uint64_t ReadTicks() const;
  void BeginRound();

  std::uint64_t NanosecondsAt(std::uint64_t ticks) const {
    const auto before = static_cast<std::uint64_t>(
        static_cast<__uint128_t>(round_ticks_ - std::min(ticks, round_ticks_)) * nanoseconds_per_tick_ >> 32);
    return round_ns_ - std::min(before, round_ns_);
  }

  // False if the ring has no further event for this round.
  bool Peek(Cursor& cursor) {
    while (cursor.position < cursor.end) {
      const std::uint64_t offset = cursor.position % recorder::kRingWords;
      cursor.head = std::bit_cast<recorder::EventHead>(cursor.words[offset]);
      const bool is_skip = cursor.head.kind == recorder::EventKind::kSkip;
      if (cursor.head.words < (is_skip ? 1 : 2) || offset + cursor.head.words > recorder::kRingWords) [[unlikely]] {
        has_damage_ = rings_[cursor.ring].is_damaged = true;
        return false;
      }
      if (!is_skip) return (cursor.ticks = cursor.words[offset + 1]) < round_ticks_ || cursor.has_ended;
      cursor.position += cursor.head.words;
    }
    return false;
  }

  SharedFile& file_;
  const std::chrono::steady_clock::time_point start_;
  const std::uint64_t start_ticks_;
  std::uint64_t round_ticks_ = 0;
  std::uint64_t round_ns_ = 0;
  std::uint64_t nanoseconds_per_tick_ = 0;  // In units of 2^-32.
  std::uint64_t now_ns_ = 0;
  bool has_damage_ = false;
  std::vector<Ring> rings_;
  std::vector<Cursor> cursors_;
  std::vector<std::uint32_t> opened_;
  std::vector<std::uint32_t> ended_;
};

}  // namespace memprofd::record
