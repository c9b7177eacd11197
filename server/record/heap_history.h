#pragma once

// Follows the heaps of all processes, to tell what made up the largest one in each interval and at the peak.
//
// Copying every context's live bytes at each new maximum would cost far too much. Instead each new maximum gets a
// number, its mark. A context notes its live bytes only when they are about to change and a mark has passed since
// their last change. Only an interval's last mark is ever asked for, so a later note within an interval replaces an
// earlier one. When the intervals run out, neighbours are joined, and the notes that no longer matter are dropped.

#include <cstdint>
#include <vector>

#include "core/import/capture.h"

namespace memprofd::record {

// The live bytes of one process.
struct Heap {
  struct Note {
    std::uint64_t last_mark;  // It holds for the marks after those of the note before, up to this one.
    std::uint64_t live_size;
  };
  // Those of one context.
  struct Series {
    std::uint32_t context;
    std::uint64_t live_size;
    std::uint64_t mark;  // The latest at its last change.
    std::uint64_t first_mark;
    std::uint64_t peak_size = 0;
    std::uint64_t largest_size = 0;
    std::vector<Note> notes;
  };

  std::uint64_t live_size = 0;
  std::uint64_t resident_size = 0;  // At the latest sample.
  std::vector<Series> series;
};

class HeapHistory {
 public:
  // Gives the index of a new series.
  std::uint32_t AddSeries(Heap& heap, std::uint32_t context, std::uint64_t live_size) const;

  // A heap counts from `Open` to `Close`, and may not move meanwhile.
  void Open(Heap& heap);
  void Close(Heap& heap);

  void AdvanceTo(std::uint64_t time_ns) {
    if (time_ns >= interval_end_ns_) [[unlikely]] {
      BeginIntervals(time_ns);
    }
  }
  // A shrinking wraps around. After growth, call `NoteSize`.
  void Change(Heap& heap, std::uint32_t index, std::uint64_t bytes) {
    Heap::Series& series = heap.series[index];
    if (series.mark != mark_) NoteLiveSize(series);
    series.live_size += bytes;
    heap.live_size += bytes;
  }
  void NoteSize(Heap& heap, std::uint64_t time_ns) {
    if (heap.live_size <= intervals_.back().live_size) return;
    intervals_.back().Raise(heap, ++mark_);
    if (heap.live_size > peak_.live_size) peak_.Raise(heap, mark_), peak_time_ns_ = time_ns;
  }
  void NoteResidentSize(Heap& heap, std::uint64_t bytes);

  // Once every heap is closed and the run has its duration: fills in the timeline, and all about the peak.
  void Finish(Capture& capture) const;

 private:
  struct Share {
    std::uint32_t context;
    std::uint64_t live_size;
  };
  // The moment at which a heap was largest.
  struct Maximum {
    std::uint64_t live_size = 0;
    std::uint64_t mark = 0;
    const Heap* heap = nullptr;  // While it is open; afterwards `shares` has what it held.
    std::vector<Share> shares;
    std::uint64_t resident_size = 0;

    void Raise(const Heap& to, std::uint64_t at) {
      live_size = to.live_size;
      mark = at;
      heap = &to;
      shares.clear();
    }
  };

  void NoteLiveSize(Heap::Series& series);
  void BeginIntervals(std::uint64_t time_ns);
  void JoinIntervals();
  void TakeShares(const Heap& heap);

  std::vector<Heap*> heaps_;
  std::vector<Maximum> intervals_ = {{}};
  Maximum peak_;
  std::uint64_t peak_time_ns_ = 0;
  std::uint64_t interval_ns_ = 20'000;
  std::uint64_t interval_end_ns_ = interval_ns_;
  std::uint64_t mark_ = 0;
  std::uint64_t closed_mark_ = 0;  // The last one before the current interval.
  std::uint64_t note_count_ = 0;
};

}  // namespace memprofd::record
