#include "core/compare/trend.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "core/compare/diff.h"

namespace memprofd {
namespace {

// One place, under whatever GUID, line offset or path each profile has it.
struct Track {
  const PlaceOwner* owner;
  std::uint32_t line_offset;
  std::uint32_t last_point;
  bool is_unsure;
  bool is_removed = false;
};

// Goes through the points in order, and numbers the tracks as it meets them.
class Tracker {
 public:
  // Calls `visit(point, track, value)` for each place of each point.
  template <typename Visit>
  Tracker(std::span<const TrendPoint> points, Metric metric, const std::stop_token& stop, Visit visit) {
    for (point_ = 0; point_ < points.size(); ++point_) {
      const TrendPoint& point = points[point_];
      if (!point.has_places) continue;
      ThrowIfStopped(stop);
      if (point.from_previous != nullptr) Move(*point.from_previous);
      const PlaceOwner* owner = nullptr;
      Lines* lines = nullptr;
      std::size_t at = 0;
      const auto enter = [&](const PlaceOwner& next) {
        owner = &next;
        lines = &by_owner_[next.key];
        at = 0;
      };
      point.sample->ForEach(metric, enter, [&](std::uint32_t offset, std::uint64_t value) {
        while (at < lines->size() && (*lines)[at].offset < offset) ++at;
        if (at == lines->size() || (*lines)[at].offset != offset) {
          lines->insert(lines->begin() + static_cast<std::ptrdiff_t>(at), {offset, Start(point, *owner, offset)});
        }
        Continue(tracks_[(*lines)[at].track], *owner, offset);
        visit(point_, (*lines)[at].track, value);
      });
      previous_point_ = point_;
    }
  }

  const std::vector<Track>& tracks() const { return tracks_; }

 private:
  struct Line {
    std::uint32_t offset;
    std::uint32_t track;
  };
  using Lines = std::vector<Line>;  // Ascending.

  std::uint32_t Start(const TrendPoint& point, const PlaceOwner& owner, std::uint32_t offset) {
    if (tracks_.size() == kMaxTrendPlaces) {
      Fail(ErrorCode::kTooLarge,
           "these profiles have more than {} distinct places; select those of one program, or fewer", kMaxTrendPlaces);
    }
    const bool is_unsure =
        point.from_previous != nullptr && point.from_previous->Find(kCurrentSide, owner.PlaceAt(offset)).is_unsure;
    tracks_.push_back({&owner, offset, point_, is_unsure});
    return static_cast<std::uint32_t>(tracks_.size() - 1);
  }

  void Continue(Track& track, const PlaceOwner& owner, std::uint32_t offset) const {
    // While a line has no contexts, an edit of its function may go unseen.
    const bool was_away = track.last_point < previous_point_;
    track.is_unsure |= was_away && offset != 0 && track.owner->code_hash != owner.code_hash;
    track.owner = &owner;
    track.line_offset = offset;
    track.last_point = point_;
  }

  void Move(const PlaceMap& map) {
    std::vector<std::pair<std::uint64_t, Line>> moved;
    for (Place place : map.ChangedPlaces()) {
      const auto known = by_owner_.find(PlaceOwner::KeyOf(place));
      if (known == by_owner_.end()) continue;
      for (const Line line : std::exchange(known->second, {})) {
        place.line_offset = line.offset;
        const PlaceMap::Match match = map.Find(kBaseSide, place);
        tracks_[line.track].is_unsure |= match.is_unsure;
        tracks_[line.track].is_removed = !match.place;
        if (match.place)
          moved.emplace_back(PlaceOwner::KeyOf(*match.place), Line{match.place->line_offset, line.track});
      }
    }
    for (auto [key, line] : moved) {
      Lines& lines = by_owner_[key];
      const auto at = std::ranges::lower_bound(lines, line.offset, {}, &Line::offset);
      if (at == lines.end() || at->offset != line.offset) {
        lines.insert(at, line);
        continue;
      }
      // Two tracks have arrived at one place. The one that had contexts more recently goes on, and the other ends.
      if (tracks_[at->track].last_point < tracks_[line.track].last_point) std::swap(at->track, line.track);
      tracks_[line.track].is_removed = tracks_[line.track].is_unsure = true;
    }
  }

  HashMap<std::uint64_t, Lines> by_owner_;
  std::vector<Track> tracks_;
  std::uint32_t point_ = 0;
  std::uint32_t previous_point_ = 0;
};

// What ranks a track. A point without contexts there counts as 0.
struct TrackStats {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::uint64_t low = UINT64_MAX;
  std::uint64_t high = 0;
  std::size_t points = 0;

  std::uint64_t distance() const { return std::max(first, last) - std::min(first, last); }
  std::uint64_t swing(std::size_t all_points) const { return high - (points == all_points ? low : 0); }
};

}  // namespace

Page<TrendRow> RankTrend(std::span<const TrendPoint> points, Metric metric, PageRange range,
                         const std::stop_token& stop) {
  std::vector<std::size_t> counted;
  std::vector<std::optional<std::uint64_t>> zeros(points.size());
  for (std::size_t point = 0; point < points.size(); ++point) {
    if (points[point].has_places) zeros[counted.emplace_back(point)] = 0;
  }
  std::vector<TrackStats> all_stats;
  const Tracker tracker(points, metric, stop, [&](std::size_t point, std::uint32_t track, std::uint64_t value) {
    TrackStats& stats = track < all_stats.size() ? all_stats[track] : all_stats.emplace_back();
    if (point == counted.front()) stats.first = value;
    if (point == counted.back()) stats.last = value;
    stats.low = std::min(stats.low, value);
    stats.high = std::max(stats.high, value);
    ++stats.points;
  });
  const std::vector<Track>& tracks = tracker.tracks();

  std::vector<std::uint32_t> all(tracks.size());
  std::iota(all.begin(), all.end(), 0);
  range.limit = std::min<std::uint64_t>(range.limit, kMaxTrendValues / points.size());
  const auto weight = [&](std::uint32_t track) {
    return std::pair(all_stats[track].distance(), all_stats[track].swing(counted.size()));
  };
  const auto order = [&](std::uint32_t track) {
    return std::tuple(tracks[track].owner->PlaceAt(tracks[track].line_offset), tracks[track].is_removed, track);
  };
  const Page<std::uint32_t> chosen = SortedPage(std::move(all), range, [&](std::uint32_t a, std::uint32_t b) {
    return weight(a) != weight(b) ? weight(a) > weight(b) : order(a) < order(b);
  });

  // The values of every track would take the product of places and points, so a second pass gets those of the page.
  Page<TrendRow> page{chosen.count};
  page.rows.reserve(chosen.rows.size());
  std::vector<TrendRow*> row_of(tracks.size());
  for (const std::uint32_t number : chosen.rows) {
    const Track& track = tracks[number];
    row_of[number] = &page.rows.emplace_back(TrendRow{track.last_point, track.owner, track.line_offset,
                                                      track.is_removed, track.is_unsure,
                                                      Delta(all_stats[number].first, all_stats[number].last), zeros});
  }
  const Tracker again(points, metric, stop, [&](std::size_t point, std::uint32_t track, std::uint64_t value) {
    if (row_of[track] != nullptr) row_of[track]->values[point] = value;
  });
  return page;
}

}  // namespace memprofd
