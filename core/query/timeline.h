#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/query/top.h"

// The heap over a recorded run. A recording has the whole heap's size for each interval, but a series of its own only
// for the largest observations. What a filter keeps is therefore exact if all that it keeps have a series, or all that
// it drops. Otherwise it is a lower bound, except at the peak, for which every observation has a counter.
namespace memprofd {

struct TimelineRow {
  Place place;                        // The first visible frame's.
  std::vector<std::uint64_t> values;  // By interval.
  std::uint64_t largest = 0;
  bool is_lower_bound = false;  // Some of its contexts have no series.
};

// Every list is by interval.
struct Timeline {
  RecordedRun run;
  std::uint64_t interval_ns = 0;
  std::size_t peak_interval = 0;              // Of the whole heap.
  std::vector<std::uint64_t> live_sizes;      // Of the contexts that pass the filter.
  std::vector<std::uint64_t> resident_sizes;  // Of the process, whatever the filter. 0 where it is unknown.
  bool is_lower_bound = false;                // About `live_sizes`.
  Page<TimelineRow> page;                     // By their largest value, ties by place.
  std::vector<std::uint64_t> rest;            // What the page's rows leave of `live_sizes`.

  double SecondsAt(std::size_t interval) const {
    return static_cast<double>(interval) * static_cast<double>(interval_ns) / 1e9;
  }
  // By more than a program's code, stacks and the recorder usually take.
  bool IsResidentFarAboveHeap() const;
};

// The profile has to be a recording. Without `by` there are no rows, and those by file or type need names.
Timeline BuildTimeline(const Question& question, std::optional<GroupBy> by, PageRange range);

}  // namespace memprofd
