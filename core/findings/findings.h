#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/model/held.h"
#include "core/query/top.h"

namespace memprofd {

enum class FindingKind : std::uint8_t { kHeld, kTemporary, kGrowth, kUntouched, kCold };

inline constexpr std::array kFindingKinds = {FindingKind::kHeld, FindingKind::kTemporary, FindingKind::kGrowth,
                                             FindingKind::kUntouched, FindingKind::kCold};

constexpr std::string_view NameOf(FindingKind kind) {
  constexpr std::array<std::string_view, kFindingKinds.size()> kNames = {"held", "temporary", "growth", "untouched",
                                                                         "cold"};
  return kNames[static_cast<std::size_t>(kind)];
}

// A line that is worth changing.
struct Finding {
  FindingKind kind{};
  Place place;
  Totals totals;    // Of all that the line allocates.
  Totals evidence;  // Of those of its contexts that show the kind.
  Metric metric{};
  // The weight: `evidence[metric]` as a part of all of `share_of`.
  Metric share_of{};
  double share = 0;
  std::optional<std::uint64_t> largest_size;  // Of the evidence's blocks, if the schema tells.
  std::optional<Held> held;                   // Likewise.
};

struct Findings {
  Totals totals;
  std::vector<Finding> rows;             // The weightiest first.
  std::vector<FindingKind> unavailable;  // The profile cannot show these.
  std::vector<Guid> wrappers;            // See FindWrappers.
};

Findings FindWhatToChange(const Question& question);

}  // namespace memprofd
