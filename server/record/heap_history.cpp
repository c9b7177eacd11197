#include "server/record/heap_history.h"

#include <algorithm>
#include <span>
#include <utility>

namespace memprofd::record {
namespace {

// The timeline tells the largest of a process's contexts apart.
constexpr std::size_t kMaxTimelineSeries = 1024;
// Past this many notes, which take 64 MiB, a change below a part of the peak is not noted.
constexpr std::uint64_t kMaxExactNotes = 4 << 20;
constexpr std::uint64_t kNotedPartOfPeak = 4096;

}  // namespace

std::uint32_t HeapHistory::AddSeries(Heap& heap, std::uint32_t context, std::uint64_t live_size) const {
  heap.series.push_back({context, live_size, mark_, mark_ + 1});
  heap.live_size += live_size;
  return static_cast<std::uint32_t>(heap.series.size() - 1);
}

void HeapHistory::Open(Heap& heap) { heaps_.push_back(&heap); }

void HeapHistory::NoteLiveSize(Heap::Series& series) {
  if (series.mark < peak_.mark) series.peak_size = series.live_size;
  series.mark = mark_;
  series.largest_size = std::max(series.largest_size, series.live_size);
  std::vector<Heap::Note>& notes = series.notes;
  if (notes.empty() && series.live_size == 0) {
    series.first_mark = mark_ + 1;
    return;
  }
  if (!notes.empty()) {
    Heap::Note& last = notes.back();
    const std::uint64_t marks_before = notes.size() > 1 ? notes.end()[-2].last_mark : series.first_mark - 1;
    if (marks_before >= closed_mark_) last.live_size = series.live_size;
    const std::uint64_t change =
        std::max(last.live_size, series.live_size) - std::min(last.live_size, series.live_size);
    if (change <= (note_count_ > kMaxExactNotes ? peak_.live_size / kNotedPartOfPeak : 0)) {
      last.last_mark = mark_;
      return;
    }
  }
  notes.push_back({mark_, series.live_size});
  ++note_count_;
}

void HeapHistory::BeginIntervals(std::uint64_t time_ns) {
  const auto largest = std::ranges::max_element(heaps_, {}, &Heap::live_size);
  while (time_ns >= interval_end_ns_) {
    closed_mark_ = mark_;
    if (intervals_.size() == HeapTimeline::kMaxIntervals) JoinIntervals();
    Maximum& interval = intervals_.emplace_back();
    interval_end_ns_ += interval_ns_;
    if (largest == heaps_.end()) continue;
    interval.Raise(**largest, ++mark_);
    interval.resident_size = (*largest)->resident_size;
  }
}

void HeapHistory::JoinIntervals() {
  std::vector<Maximum> joined;
  std::vector<std::uint64_t> marks;
  for (std::size_t i = 0; i < intervals_.size(); i += 2) {
    const std::uint64_t resident_size = std::max(intervals_[i].resident_size, intervals_[i + 1].resident_size);
    joined.push_back(std::move(intervals_[intervals_[i + 1].live_size > intervals_[i].live_size ? i + 1 : i]));
    joined.back().resident_size = resident_size;
    if (joined.back().heap != nullptr) marks.push_back(joined.back().mark);
  }
  intervals_ = std::move(joined);
  interval_ns_ *= 2;
  for (Heap* heap : heaps_) {
    for (Heap::Series& series : heap->series) {
      std::vector<Heap::Note>& notes = series.notes;
      std::uint64_t first_mark = series.first_mark;
      std::size_t kept = 0;
      for (const Heap::Note note : notes) {
        const auto next = std::ranges::lower_bound(marks, std::exchange(first_mark, note.last_mark + 1));
        if (next != marks.end() && *next <= note.last_mark) notes[kept++] = note;
      }
      note_count_ -= notes.size() - kept;
      notes.resize(kept);
    }
  }
}

void HeapHistory::NoteResidentSize(Heap& heap, std::uint64_t bytes) {
  heap.resident_size = bytes;
  intervals_.back().resident_size = std::max(intervals_.back().resident_size, bytes);
}

void HeapHistory::Close(Heap& heap) {
  std::erase(heaps_, &heap);
  if (peak_.heap == &heap) {
    for (const Heap::Series& series : heap.series) {
      const std::uint64_t size = series.mark < peak_.mark ? series.live_size : series.peak_size;
      if (size > 0) peak_.shares.push_back({series.context, size});
    }
    peak_.heap = nullptr;
  }
  TakeShares(heap);
  for (const Heap::Series& series : heap.series) note_count_ -= series.notes.size();
}

void HeapHistory::TakeShares(const Heap& heap) {
  std::vector<Maximum*> own;
  for (Maximum& interval : intervals_) {
    if (interval.heap == &heap) own.push_back(&interval), interval.heap = nullptr;
  }
  if (own.empty()) return;
  std::vector<const Heap::Series*> largest;
  largest.reserve(heap.series.size());
  for (const Heap::Series& series : heap.series) largest.push_back(&series);
  const auto end = largest.begin() + static_cast<std::ptrdiff_t>(std::min(largest.size(), kMaxTimelineSeries));
  std::ranges::nth_element(largest, end, std::greater(),
                           [](const Heap::Series* one) { return std::max(one->largest_size, one->live_size); });
  for (const Heap::Series* series : std::span(largest.begin(), end)) {
    auto note = series->notes.begin();
    for (Maximum* interval : own) {
      while (note != series->notes.end() && note->last_mark < interval->mark) ++note;
      const std::uint64_t size = note != series->notes.end() ? note->live_size : series->live_size;
      if (size > 0 && interval->mark >= series->first_mark) interval->shares.push_back({series->context, size});
    }
  }
}

void HeapHistory::Finish(Capture& capture) const {
  capture.run.peak_size = peak_.live_size;
  capture.run.peak_time_ns = peak_time_ns_;
  for (const Share& share : peak_.shares) capture.contexts[share.context].blocks.peak_size = share.live_size;

  HeapTimeline& timeline = capture.timeline = {.interval_ns = interval_ns_};
  struct Known {
    std::uint32_t series = UINT32_MAX;
    std::uint32_t interval = 0;  // The last in which it had bytes.
  };
  std::vector<Known> by_context(capture.contexts.size());
  for (std::uint32_t i = 0; i < intervals_.size() && i * interval_ns_ <= capture.run.duration_ns; ++i) {
    timeline.live_sizes.push_back(intervals_[i].live_size);
    timeline.resident_sizes.push_back(intervals_[i].resident_size);
    for (const Share& share : intervals_[i].shares) {
      Known& known = by_context[share.context];
      if (known.series == UINT32_MAX) {
        known.series = static_cast<std::uint32_t>(timeline.series.size());
        timeline.series.push_back({share.context});
      }
      known.interval = i;
      std::vector<HeapTimeline::Step>& steps = timeline.series[known.series].steps;
      if (steps.empty() || steps.back().live_size != share.live_size) steps.push_back({i, share.live_size});
    }
    if (i == 0) continue;
    for (const Share& share : intervals_[i - 1].shares) {
      const Known& known = by_context[share.context];
      if (known.interval != i) timeline.series[known.series].steps.push_back({i, 0});
    }
  }
}

}  // namespace memprofd::record
