#include "core/compare/diff.h"

#include <algorithm>
#include <tuple>

namespace memprofd {
namespace {

// The row of one side's place, without figures.
DiffRow LocateOnBothSides(const PlaceMap& map, std::size_t side, const Place& place) {
  const PlaceMap::Match other = map.Find(side, place);
  return side == kBaseSide ? DiffRow{place, other.place, other.is_unsure}
                           : DiffRow{other.place, place, other.is_unsure};
}

struct PlaceHash {
  std::size_t operator()(const Place& place) const {
    return Mix(Mix(Mix(HashSeed(), Bits(place.guid)), place.line_offset), std::hash<std::string_view>()(place.name));
  }
};

// By the current place, or the base's for what is gone.
auto OrderOfPlaces(const DiffRow& row) {
  return std::tuple(row.current ? *row.current : *row.base, !row.current, row.base);
}

}  // namespace

Diff CompareProfiles(const Question& base, const Question& current, const Ranking& ranking, PageRange range,
                     Scale base_scale) {
  const Breakdown before = BreakDown(base, ranking);
  const Breakdown after = BreakDown(current, ranking);
  auto map = std::make_unique<const PlaceMap>(base, current, ranking.by, before.rows, after.rows);
  std::vector<DiffRow> rows;
  rows.reserve(std::max(before.rows.size(), after.rows.size()));
  boost::unordered_flat_map<Place, std::size_t, PlaceHash> by_current_place;
  for (const PlaceRow& side : before.rows) {
    DiffRow& row = rows.emplace_back(LocateOnBothSides(*map, kBaseSide, side.place));
    row.change.base = base_scale(side.totals[ranking.scope]);
    if (row.current) by_current_place.emplace(*row.current, rows.size() - 1);
  }
  for (const PlaceRow& side : after.rows) {
    const auto known = by_current_place.find(side.place);
    DiffRow& row = known != by_current_place.end()
                       ? rows[known->second]
                       : rows.emplace_back(LocateOnBothSides(*map, kCurrentSide, side.place));
    row.change.current = side.totals[ranking.scope];
  }
  const auto distance = [&](const DiffRow& row) {
    const std::uint64_t from = row.change.base[ranking.metric];
    const std::uint64_t to = row.change.current[ranking.metric];
    return std::max(from, to) - std::min(from, to);
  };
  return {base_scale,
          {base_scale(before.totals), after.totals},
          {base_scale(before.unattributed), after.unattributed},
          SortedPage(std::move(rows), range,
                     [&](const DiffRow& a, const DiffRow& b) {
                       return distance(a) != distance(b) ? distance(a) > distance(b)
                                                         : OrderOfPlaces(a) < OrderOfPlaces(b);
                     }),
          std::move(map)};
}

std::int64_t Delta(std::uint64_t base, std::uint64_t current) {
  std::int64_t delta = 0;
  if (__builtin_sub_overflow(current, base, &delta)) return current > base ? INT64_MAX : INT64_MIN;
  return delta;
}

}  // namespace memprofd
