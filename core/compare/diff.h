#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "core/compare/place_map.h"
#include "core/query/scale.h"
#include "core/query/top.h"

namespace memprofd {

struct Change {
  Totals base;
  Totals current;
};

struct DiffRow {
  // The place on each side, whether or not it has contexts there. Nothing where that side's code lacks it.
  std::optional<Place> base;
  std::optional<Place> current;
  bool is_unsure = false;  // The match, or the lack of one, is a guess.
  Change change;
};

struct Diff {
  Scale base_scale;  // The base's figures have been multiplied by it.
  Change totals;
  Change unattributed;
  Page<DiffRow> page;                   // Largest absolute change first, with the places that only one side has.
  std::unique_ptr<const PlaceMap> map;  // Holds the paths of files that have moved.
};

// The questions have been through PairFunctions.
Diff CompareProfiles(const Question& base, const Question& current, const Ranking& ranking, PageRange range,
                     Scale base_scale = {});

// `current - base`, clamped to 64 signed bits.
std::int64_t Delta(std::uint64_t base, std::uint64_t current);

}  // namespace memprofd
