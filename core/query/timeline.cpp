#include "core/query/timeline.h"

#include <algorithm>
#include <map>

#include "core/query/selection.h"

namespace memprofd {
namespace {

// Some observations.
struct HeapPart {
  std::vector<const HeapTimeline::Series*> series;
  bool lacks_series = false;
  std::uint64_t other_peak_size = 0;  // Of those without a series.

  void Add(const HeapTimeline::Series* own, const HeapCounters& counters) {
    if (own != nullptr) return series.push_back(own);
    lacks_series = true;
    other_peak_size = SaturatingAdd(other_peak_size, counters.peak_size);
  }

  std::vector<std::uint64_t> KnownSizes(std::size_t intervals, std::size_t peak_interval) const {
    std::vector<std::uint64_t> sizes(intervals);
    if (intervals > 0) sizes[peak_interval] = other_peak_size;
    for (const HeapTimeline::Series* one : series) one->AddTo(sizes);
    return sizes;
  }
};

void SubtractSizes(std::vector<std::uint64_t>& sizes, const std::vector<std::uint64_t>& part) {
  for (std::size_t i = 0; i < sizes.size(); ++i) sizes[i] -= std::min(sizes[i], part[i]);
}

// The heap may be as large at other times, with other contents.
std::size_t PeakIntervalOf(const HeapTimeline& stored, const RecordedRun& run) {
  const std::vector<std::uint64_t>& sizes = stored.live_sizes;
  const auto largest = static_cast<std::size_t>(std::ranges::max_element(sizes) - sizes.begin());
  const std::uint64_t timed = run.peak_time_ns / std::max<std::uint64_t>(stored.interval_ns, 1);
  return timed < sizes.size() && sizes[timed] == sizes[largest] ? timed : largest;
}

Place TimelinePlaceOf(const Question& question, GroupBy by, ContextIndex context, FrameIndex index) {
  if (by == GroupBy::kType) {
    const TypeTable& types = question.names->types();
    return {.name = types[types.OfContexts(question.stop)[context]].name};
  }
  if (by == GroupBy::kFile) return {.name = question.names->files()[question.names->FileOfFrame(index)].path};
  const Frame& frame = question.profile.Frames().frames()[index];
  return {frame.guid, by == GroupBy::kLine ? frame.line_offset : 0};
}

struct SplitHeap {
  HeapPart kept;
  HeapPart dropped;
  std::map<Place, HeapPart> places;  // Of what is kept.
};

SplitHeap SplitByFilterAndPlace(const Question& question, const HeapTimeline& stored, std::optional<GroupBy> by) {
  const RecordingSection& section = question.profile.recording();
  std::vector<const HeapTimeline::Series*> series_of_row(section.row_count());
  for (const HeapTimeline::Series& series : stored.series) series_of_row[series.row] = &series;
  const Selection selection(question);
  const ContextTable& contexts = selection.contexts();
  SplitHeap heap;
  for (ContextIndex context{}; context < contexts.size(); ++context) {
    ThrowIfStopped(question.stop);
    const bool is_kept = selection.IsKept(context);
    const FrameIndex frame = is_kept && by ? selection.FirstVisibleOf(context) : kNoFrame;
    HeapPart* const place = frame != kNoFrame ? &heap.places[TimelinePlaceOf(question, *by, context, frame)] : nullptr;
    for (const std::uint64_t offset : contexts.InfoOffsetsOf(context)) {
      const std::uint32_t row = section.RowOf(offset);
      const HeapCounters counters = section.CountersAt(row);
      (is_kept ? heap.kept : heap.dropped).Add(series_of_row[row], counters);
      if (place != nullptr) place->Add(series_of_row[row], counters);
    }
  }
  return heap;
}

}  // namespace

bool Timeline::IsResidentFarAboveHeap() const {
  constexpr std::uint64_t kMinExcessBytes = 64 << 20;
  return run.peak_rss / 2 > run.peak_size && run.peak_rss - run.peak_size > kMinExcessBytes;
}

Timeline BuildTimeline(const Question& question, std::optional<GroupBy> by, PageRange range) {
  const HeapTimeline stored = question.profile.recording().ReadTimeline();
  Timeline timeline{.run = question.profile.recording().run().value_or(RecordedRun()),
                    .interval_ns = stored.interval_ns,
                    .live_sizes = stored.live_sizes,
                    .resident_sizes = stored.resident_sizes};
  if (stored.live_sizes.empty()) return timeline;
  timeline.peak_interval = PeakIntervalOf(stored, timeline.run);
  const auto known = [&](const HeapPart& part) {
    return part.KnownSizes(stored.live_sizes.size(), timeline.peak_interval);
  };

  const SplitHeap heap = SplitByFilterAndPlace(question, stored, by);
  SubtractSizes(timeline.live_sizes, known(heap.dropped));
  const bool has_unknown_bytes = timeline.live_sizes != known(heap.kept);
  if (heap.dropped.lacks_series) {
    timeline.live_sizes = known(heap.kept);
    timeline.is_lower_bound = has_unknown_bytes && heap.kept.lacks_series;
  }

  // Only the page's rows get their values, since a profile may have very many places.
  std::vector<TimelineRow> rows;
  for (const auto& [place, part] : heap.places) {
    const std::uint64_t largest = part.series.empty() ? part.other_peak_size : std::ranges::max(known(part));
    if (largest > 0) rows.push_back({place, {}, largest, has_unknown_bytes && part.lacks_series});
  }
  timeline.page = SortedPage(std::move(rows), range, [](const TimelineRow& a, const TimelineRow& b) {
    return a.largest != b.largest ? a.largest > b.largest : a.place < b.place;
  });
  timeline.rest = timeline.live_sizes;
  for (TimelineRow& row : timeline.page.rows) {
    row.values = known(heap.places.at(row.place));
    SubtractSizes(timeline.rest, row.values);
  }
  return timeline;
}

}  // namespace memprofd
