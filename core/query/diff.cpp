#include "core/query/diff.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "core/base/text.h"
#include "core/query/diff_lines.h"

namespace memprofd {
namespace {

// The current path of each of the base's files that has another one now, as in a second checkout.
std::map<std::string_view, std::string_view> MovedFiles(const Question& base, const Question& current) {
  std::set<std::string_view> only_current;
  std::set<std::string_view> in_both;
  for (const SourceFile& file : current.names->files()) only_current.insert(file.path);
  for (const SourceFile& file : base.names->files()) in_both.insert(only_current.extract(file.path));
  std::map<std::string_view, std::string_view> moved;
  for (const SourceFile& file : base.names->files()) {
    if (in_both.contains(file.path)) continue;
    for (const FunctionIndex function : file.functions) {
      const FunctionSymbol* now = base.counterparts[function].symbol;
      if (now == nullptr || FileNameOf(now->file()) != FileNameOf(file.path) || only_current.erase(now->file()) == 0)
        continue;
      moved[file.path] = now->file();
      break;
    }
  }
  return moved;
}

// The row of one side's place, without figures.
DiffRow LocateOnBothSides(const Question& question, std::size_t side, const Place& place, GroupBy by,
                          const LineMatcher& lines) {
  DiffRow row{place, place};
  if (by == GroupBy::kFile) return row;
  const FunctionIndex function = *question.profile.Functions().Find(place.guid);
  const Counterpart& other = question.counterparts[function];
  LineMatch line = lines.Find(side, place);
  // The offset of a call without a line is the way back to line 0, so it moves with the function.
  const FunctionSymbol* own = question.names != nullptr ? question.names->SymbolOf(function) : nullptr;
  if (own != nullptr && own->line() && *own->line() + place.line_offset == 0 && other.symbol != nullptr &&
      other.symbol->line()) {
    line.line_offset = 0 - *other.symbol->line();
  }
  (side == 0 ? row.current : row.base) =
      other.guid && line.line_offset ? std::optional(Place{*other.guid, *line.line_offset}) : std::nullopt;
  row.is_unsure = other.is_unsure || line.is_unsure;
  return row;
}

struct PlaceHash {
  std::size_t operator()(const Place& place) const {
    return Mix(Mix(Mix(HashSeed(), Bits(place.guid)), place.line_offset), std::hash<std::string_view>()(place.file));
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
  const LineMatcher lines =
      ranking.by == GroupBy::kLine ? LineMatcher(base, current, before.rows, after.rows) : LineMatcher();
  const auto moved =
      ranking.by == GroupBy::kFile ? MovedFiles(base, current) : std::map<std::string_view, std::string_view>();
  std::vector<DiffRow> rows;
  rows.reserve(std::max(before.rows.size(), after.rows.size()));
  boost::unordered_flat_map<Place, std::size_t, PlaceHash> by_current_place;
  for (const PlaceRow& side : before.rows) {
    DiffRow& row = rows.emplace_back(LocateOnBothSides(base, 0, side.place, ranking.by, lines));
    if (const auto now = moved.find(side.place.file); now != moved.end()) row.current = Place{.file = now->second};
    row.change.base = base_scale(side.totals[ranking.scope]);
    if (row.current) by_current_place.emplace(*row.current, rows.size() - 1);
  }
  for (const PlaceRow& side : after.rows) {
    const auto known = by_current_place.find(side.place);
    DiffRow& row = known != by_current_place.end()
                       ? rows[known->second]
                       : rows.emplace_back(LocateOnBothSides(current, 1, side.place, ranking.by, lines));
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
          SortedPage(std::move(rows), range, [&](const DiffRow& a, const DiffRow& b) {
            return distance(a) != distance(b) ? distance(a) > distance(b) : OrderOfPlaces(a) < OrderOfPlaces(b);
          })};
}

std::int64_t Delta(std::uint64_t base, std::uint64_t current) {
  std::int64_t delta = 0;
  if (__builtin_sub_overflow(current, base, &delta)) return current > base ? INT64_MAX : INT64_MIN;
  return delta;
}

}  // namespace memprofd
