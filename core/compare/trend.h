#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "core/compare/place_map.h"
#include "core/compare/trend_sample.h"

namespace memprofd {

// One profile of a series.
struct TrendPoint {
  std::string profile;
  std::optional<std::int64_t> modified_ns;
  std::optional<std::int64_t> time_ns;        // Of the recording, or else of the file.
  std::shared_ptr<const TrendSample> sample;  // Null for a gap.
  std::string problem;                        // Why it is one.
  bool has_places = false;                    // Whether its places can stand beside those of the others.
  // From the last point before it with names. Null if places are matched as they are.
  std::shared_ptr<const PlaceMap> from_previous;
};

// One place through a series. It points into the samples.
struct TrendRow {
  // As the last point with contexts there has it.
  std::size_t last_point = 0;
  const PlaceOwner* owner = nullptr;
  std::uint32_t line_offset = 0;
  bool is_removed = false;                           // The code of a later profile lacks it.
  bool is_unsure = false;                            // In any step.
  std::int64_t change = 0;                           // From the first value to the last.
  std::vector<std::optional<std::uint64_t>> values;  // For each point; nothing for one without places.
};

// Distinct places in a whole series.
inline constexpr std::size_t kMaxTrendPlaces = 2'000'000;
// A page has fewer rows than were asked for if they would have more values than this.
inline constexpr std::size_t kMaxTrendValues = 1'000'000;

// The largest absolute change first, and then the largest swing.
Page<TrendRow> RankTrend(std::span<const TrendPoint> points, Metric metric, PageRange range,
                         const std::stop_token& stop);

}  // namespace memprofd
