#include "core/compare/place_map.h"

#include <set>

#include "core/base/text.h"

namespace memprofd {

PlaceMap::PlaceMap(const Question& base, const Question& current, GroupBy by, std::span<const PlaceRow> base_rows,
                   std::span<const PlaceRow> current_rows) {
  if (by == GroupBy::kType) return;
  if (by == GroupBy::kFile) {
    MapFiles(base, current);
    return;
  }
  MapFunctions(kBaseSide, base);
  MapFunctions(kCurrentSide, current);
  if (by == GroupBy::kFunction) return;
  MatchLines(base, current, base_rows, current_rows,
             [this](std::size_t side, const Place& place, LineMatch match) { MapLine(side, place, match); });
  MapCallsWithoutLine(kBaseSide, base, base_rows);
  MapCallsWithoutLine(kCurrentSide, current, current_rows);
}

// A file has another path now if its functions are in a new one of the same name, as in a second checkout.
void PlaceMap::MapFiles(const Question& base, const Question& current) {
  std::set<std::string_view> only_current;
  std::set<std::string_view> in_both;
  for (const SourceFile& file : current.names->files()) only_current.insert(file.path);
  for (const SourceFile& file : base.names->files()) in_both.insert(only_current.extract(file.path));
  for (const SourceFile& file : base.names->files()) {
    if (in_both.contains(file.path)) continue;
    for (const FunctionIndex function : file.functions) {
      const FunctionSymbol* now = base.counterparts[function].symbol;
      if (now == nullptr) continue;
      const auto is_new_path = [&](std::string_view path) {
        return FileNameOf(path) == FileNameOf(file.path) && only_current.contains(path);
      };
      const auto other = std::ranges::find_if(now->other_files, is_new_path, &ForeignPosition::file);
      const std::string_view path = other != now->other_files.end() ? other->file : now->file();
      if (!is_new_path(path)) continue;
      only_current.erase(path);
      files_.emplace(file.path, path);
      break;
    }
  }
}

void PlaceMap::MapFunctions(std::size_t side, const Question& question) {
  const std::span<const Guid> guids = question.profile.Functions().guids();
  for (FunctionIndex function{}; function < guids.size(); ++function) {
    const Counterpart& other = question.counterparts[function];
    if (other.guid != guids[function]) functions_[side][guids[function]] = {other.guid, other.is_unsure};
  }
}

// A call without a line is on line 0. Its offset is thus minus the function's line, and changes when the function
// moves.
void PlaceMap::MapCallsWithoutLine(std::size_t side, const Question& question, std::span<const PlaceRow> rows) {
  if (question.names == nullptr) return;
  for (const PlaceRow& row : rows) {
    const FunctionIndex function = *question.profile.Functions().Find(row.place.guid);
    const FunctionSymbol* own = question.names->SymbolOf(function);
    const FunctionSymbol* other = question.counterparts[function].symbol;
    if (own != nullptr && own->line() && *own->line() + row.place.line_offset == 0 && other != nullptr &&
        other->line()) {
      MapLine(side, row.place, {0 - *other->line()});
    }
  }
}

void PlaceMap::MapLine(std::size_t side, const Place& place, LineMatch match) {
  if (match.line_offset == place.line_offset && !match.is_unsure) return;
  functions_[side].try_emplace(place.guid, FunctionMove{place.guid}).first->second.lines[place.line_offset] = match;
}

PlaceMap::Match PlaceMap::Find(std::size_t side, const Place& place) const {
  if (const auto file = files_.find(place.name); side == kBaseSide && file != files_.end())
    return {Place{.name = file->second}};
  const auto function = functions_[side].find(place.guid);
  if (function == functions_[side].end()) return {place};
  const FunctionMove& move = function->second;
  const auto moved_line = move.lines.find(place.line_offset);
  const LineMatch line = moved_line != move.lines.end() ? moved_line->second : LineMatch{place.line_offset};
  return {move.guid && line.line_offset ? std::optional(Place{*move.guid, *line.line_offset}) : std::nullopt,
          move.is_unsure || line.is_unsure};
}

std::vector<Place> PlaceMap::ChangedPlaces() const {
  std::vector<Place> places;
  places.reserve(functions_[kBaseSide].size() + files_.size());
  for (const auto& [guid, move] : functions_[kBaseSide]) places.push_back({guid});
  for (const auto& [from, to] : files_) places.push_back({.name = from});
  return places;
}

std::uint64_t PlaceMap::memory_bytes() const {
  constexpr std::uint64_t kNodeBytes = 64;
  std::uint64_t bytes = sizeof(*this);
  for (const auto& side : functions_) {
    for (const auto& [guid, move] : side) bytes += kNodeBytes * (2 + move.lines.size());
  }
  for (const auto& [from, to] : files_) bytes += 2 * kNodeBytes + from.size() + to.size();
  return bytes;
}

}  // namespace memprofd
