#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/compare/diff_lines.h"

namespace memprofd {

// Where the functions, lines or files of one profile are in another. It keeps only what has
// moved, and outlasts the profiles.
class PlaceMap {
 public:
  struct Match {
    std::optional<Place> place;  // Nothing if the other side's code lacks it.
    bool is_unsure = false;
  };

  PlaceMap() = default;
  // The questions have been through PairFunctions, and the rows are their breakdowns.
  PlaceMap(const Question& base, const Question& current, GroupBy by, std::span<const PlaceRow> base_rows,
           std::span<const PlaceRow> current_rows);

  Match Find(std::size_t side, const Place& place) const;
  // The base's functions and files in which anything has moved, or may have.
  std::vector<Place> ChangedPlaces() const;
  std::uint64_t memory_bytes() const;

 private:
  struct FunctionMove {
    std::optional<Guid> guid;
    bool is_unsure = false;
    std::map<std::uint32_t, LineMatch> lines;
  };

  void MapFiles(const Question& base, const Question& current);
  void MapFunctions(std::size_t side, const Question& question);
  void MapCallsWithoutLine(std::size_t side, const Question& question, std::span<const PlaceRow> rows);
  void MapLine(std::size_t side, const Place& place, LineMatch match);

  BySide<std::map<Guid, FunctionMove>> functions_;
  std::map<std::string, std::string, std::less<>> files_;  // From the base.
};

}  // namespace memprofd
