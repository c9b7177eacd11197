#include "core/compare/diff.h"

#include <algorithm>
#include <tuple>

namespace memprofd {
namespace {

// A row that only points at its totals, so that sorting moves little. Those on the page become DiffRows.
struct Pairing {
  std::optional<Place> base;
  std::optional<Place> current;
  bool is_unsure = false;
  BySide<const Totals*> totals{};  // Null where the place has no contexts.
  BySide<std::uint64_t> values{};  // Of the ranking's metric.

  std::uint64_t distance() const { return std::ranges::max(values) - std::ranges::min(values); }
};

Pairing LocateOnBothSides(const PlaceMap& map, std::size_t side, const Place& place) {
  const PlaceMap::Match other = map.Find(side, place);
  return side == kBaseSide ? Pairing{place, other.place, other.is_unsure}
                           : Pairing{other.place, place, other.is_unsure};
}

struct PlaceHash {
  std::size_t operator()(const Place& place) const {
    return Mix(Mix(Mix(HashSeed(), Bits(place.guid)), place.line_offset), std::hash<std::string_view>()(place.name));
  }
};

// By the current place, or the base's for what is gone.
auto OrderOfPlaces(const Pairing& row) {
  return std::tuple(row.current ? *row.current : *row.base, !row.current, row.base);
}

}  // namespace

Diff CompareProfiles(const Question& base, const Question& current, const Ranking& ranking, PageRange range,
                     Scale base_scale) {
  const Breakdown before = BreakDown(base, ranking);
  const Breakdown after = BreakDown(current, ranking);
  auto map = std::make_unique<const PlaceMap>(base, current, ranking.by, before.rows, after.rows);
  std::vector<Pairing> rows;
  rows.reserve(std::max(before.rows.size(), after.rows.size()));
  boost::unordered_flat_map<Place, std::size_t, PlaceHash> by_current_place;
  for (const PlaceRow& side : before.rows) {
    Pairing& row = rows.emplace_back(LocateOnBothSides(*map, kBaseSide, side.place));
    row.totals[kBaseSide] = &side.totals[ranking.scope];
    row.values[kBaseSide] = base_scale(side.totals[ranking.scope][ranking.metric]);
    if (row.current) by_current_place.emplace(*row.current, rows.size() - 1);
  }
  for (const PlaceRow& side : after.rows) {
    const auto known = by_current_place.find(side.place);
    Pairing& row = known != by_current_place.end()
                       ? rows[known->second]
                       : rows.emplace_back(LocateOnBothSides(*map, kCurrentSide, side.place));
    row.totals[kCurrentSide] = &side.totals[ranking.scope];
    row.values[kCurrentSide] = side.totals[ranking.scope][ranking.metric];
  }
  const Page<Pairing> chosen = SortedPage(std::move(rows), range, [](const Pairing& a, const Pairing& b) {
    return a.distance() != b.distance() ? a.distance() > b.distance() : OrderOfPlaces(a) < OrderOfPlaces(b);
  });
  Page<DiffRow> page{chosen.count};
  for (const Pairing& row : chosen.rows) {
    Change& change = page.rows.emplace_back(DiffRow{row.base, row.current, row.is_unsure}).change;
    if (row.totals[kBaseSide] != nullptr) change.base = base_scale(*row.totals[kBaseSide]);
    if (row.totals[kCurrentSide] != nullptr) change.current = *row.totals[kCurrentSide];
  }
  return {base_scale,
          {base_scale(before.totals), after.totals},
          {base_scale(before.unattributed), after.unattributed},
          std::move(page),
          std::move(map)};
}

std::int64_t Delta(std::uint64_t base, std::uint64_t current) {
  std::int64_t delta = 0;
  if (__builtin_sub_overflow(current, base, &delta)) return current > base ? INT64_MAX : INT64_MIN;
  return delta;
}

}  // namespace memprofd
