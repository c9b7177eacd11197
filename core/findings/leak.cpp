// Finds the contexts whose live bytes keep rising, from a recording's timeline.
//
// A series is first replaced by its floor: at each time, the least that it has from then on. That takes away whatever
// is freed again. The floor then has to rise in most eighths of the run, or of its second half, and in the last eighth.
// So what is made once, or fills and then stays level, is no leak.

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "core/findings/detectors.h"

namespace memprofd {
namespace {

constexpr std::size_t kRiseSteps = 8;
constexpr std::size_t kMinRisingSteps = 6;
constexpr std::uint64_t kMinRiseBytes = 1024;

using LiveSizes = std::vector<std::uint64_t>;  // By interval.

bool RisesThroughout(std::span<const std::uint64_t> floor) {
  if (floor.size() <= kRiseSteps) return false;
  const std::uint64_t rise = floor.back() - floor.front();
  // The last hundredths of something that is nearly full are no leak.
  if (rise < kMinRiseBytes || rise < floor.back() / 10) return false;
  const auto rises_in = [&](std::size_t step) {
    const auto at = [&](std::size_t border) { return floor[(floor.size() - 1) * border / kRiseSteps]; };
    return at(step + 1) - at(step) > rise / (4 * kRiseSteps);
  };
  std::size_t rising = 0;
  for (std::size_t step = 0; step < kRiseSteps; ++step) rising += rises_in(step) ? 1 : 0;
  return rising >= kMinRisingSteps && rises_in(kRiseSteps - 1);
}

// The program is known to be at work in the first `busy_intervals`.
bool KeepsRising(LiveSizes floor, std::uint64_t size_at_end, std::size_t busy_intervals) {
  for (std::size_t i = floor.size(); i-- > 0;) size_at_end = floor[i] = std::min(floor[i], size_at_end);
  if (floor.empty()) return false;
  // A server is often idle for a while before it is stopped. For any longer, that cannot be told from being full.
  const auto rising_intervals = static_cast<std::size_t>(std::ranges::find(floor, floor.back()) - floor.begin()) + 1;
  floor.resize(std::min(floor.size(), std::max({rising_intervals, busy_intervals, floor.size() * 6 / 10})));
  return RisesThroughout(floor) || RisesThroughout(std::span(floor).subspan(floor.size() / 2));
}

// Up to the latest known allocation of the contexts that allocate often.
std::size_t BusyIntervalsOf(const Profile& profile, const HeapTimeline& timeline) {
  constexpr std::uint64_t kMinBusyCount = 20;
  if (!profile.schema().Has(Field::kAllocTimestamp) || !profile.schema().Has(Field::kAllocCount)) return SIZE_MAX;
  const ContextTable& contexts = profile.Contexts();
  const auto for_each_observation = [&](auto visit) {
    for (ContextIndex context{}; context < contexts.size(); ++context) {
      for (const std::uint64_t offset : contexts.InfoOffsetsOf(context)) {
        visit(offset, profile.reader().ReadField(offset, Field::kAllocCount));
      }
    }
  };
  std::uint64_t all = 0;
  for_each_observation([&](std::uint64_t, std::uint64_t count) { all += count; });
  std::uint64_t latest_ms = 0;
  for_each_observation([&](std::uint64_t offset, std::uint64_t count) {
    if (count < std::max(kMinBusyCount, all / 100)) return;
    latest_ms = std::max(latest_ms, profile.reader().ReadField(offset, Field::kAllocTimestamp));
  });
  return latest_ms * 1'000'000 / std::max<std::uint64_t>(timeline.interval_ns, 1);
}

struct LiveLine {
  std::vector<ContextIndex> contexts;
  std::uint64_t size_at_end = 0;
  LiveSizes sizes;  // Empty until a context has a series.
  bool has_leak = false;
};

}  // namespace

HashSet<ContextIndex> FindLeaks(const Selection& selection) {
  const Question& question = selection.question();
  const RecordingSection& section = question.profile.recording();
  if (!section.run()) return {};
  const HeapTimeline timeline = section.ReadTimeline();
  HashMap<std::uint32_t, const HeapTimeline::Series*> series_of_row;
  for (const HeapTimeline::Series& series : timeline.series) series_of_row[series.row] = &series;
  const std::size_t busy_intervals = BusyIntervalsOf(question.profile, timeline);
  const FunctionLines& line_numbers = question.profile.Lines(question.stop);

  HashSet<ContextIndex> leaks;
  std::map<std::uint32_t, LiveLine> lines;
  for (ContextIndex context{}; context < selection.contexts().size(); ++context) {
    ThrowIfStopped(question.stop);
    const std::uint64_t size_at_end = selection.TotalsOf(context)[Metric::kLiveSize];
    const FrameIndex frame = size_at_end != 0 ? selection.FirstVisibleOf(context) : kNoFrame;
    if (frame == kNoFrame) continue;
    LiveLine& line = lines[line_numbers.Of(frame)];
    line.contexts.push_back(context);
    line.size_at_end = SaturatingAdd(line.size_at_end, size_at_end);
    LiveSizes sizes;
    for (const std::uint64_t offset : selection.contexts().InfoOffsetsOf(context)) {
      const auto series = series_of_row.find(section.RowOf(offset));
      if (series == series_of_row.end()) continue;
      for (LiveSizes* sum : {&sizes, &line.sizes}) {
        sum->resize(timeline.live_sizes.size());
        series->second->AddTo(*sum);
      }
    }
    if (!KeepsRising(std::move(sizes), size_at_end, busy_intervals)) continue;
    leaks.insert(context);
    line.has_leak = true;
  }
  for (const auto& [number, line] : lines) {
    if (!line.has_leak && KeepsRising(line.sizes, line.size_at_end, busy_intervals))
      leaks.insert(line.contexts.begin(), line.contexts.end());
  }
  return leaks;
}

}  // namespace memprofd
