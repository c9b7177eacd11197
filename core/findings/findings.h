#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/held.h"
#include "core/query/top.h"

namespace memprofd {

enum class FindingKind : std::uint8_t {
  kPeak,
  kLeak,
  kHeld,
  kTemporary,
  kGrowth,
  kUntouched,
  kCold,
  kPadding,
  kMakeShared
};

inline constexpr std::array kFindingKinds = {FindingKind::kPeak,      FindingKind::kLeak,    FindingKind::kHeld,
                                             FindingKind::kTemporary, FindingKind::kGrowth,  FindingKind::kUntouched,
                                             FindingKind::kCold,      FindingKind::kPadding, FindingKind::kMakeShared};

constexpr std::string_view NameOf(FindingKind kind) {
  constexpr std::array<std::string_view, kFindingKinds.size()> kNames = {
      "peak", "leak", "held", "temporary", "growth", "untouched", "cold", "padding", "make_shared"};
  return kNames[static_cast<std::size_t>(kind)];
}

constexpr bool IsAboutType(FindingKind kind) { return kind >= FindingKind::kPadding; }

// One of the contexts that give a finding most of its value.
struct FindingStack {
  ContextId context{};
  std::uint64_t value = 0;
  Stack frames;  // The first few visible ones, from the finding's line on.
};

// A line that is worth changing.
struct Finding {
  FindingKind kind{};
  Place place;
  Totals totals;    // Of all that the line allocates.
  Totals evidence;  // Of those of its contexts that show the kind.
  Metric metric{};
  // The weight: `evidence[metric]`, or for a type `saved_size`, as a part of all of `share_of`.
  Metric share_of{};
  double share = 0;
  std::optional<std::uint64_t> largest_size;  // Of the evidence's blocks, if the schema tells.
  std::optional<Held> held;                   // Likewise.
  std::uint64_t hintable_size = 0;            // Of the evidence's cold bytes, at most.
  std::vector<FindingStack> stacks;           // The largest first.
  // What the largest of those does below the line: it copies an object of this class, or enlarges a buffer.
  std::string copied_type;
  bool is_growing = false;
  // For a finding about a type.
  const BlockType* type = nullptr;
  std::uint64_t saved_size = 0;
  std::vector<Guid> implicit_copies;  // Those that the line calls. It has their bytes only while they are hidden.
};

struct Findings {
  Totals totals;
  std::vector<Finding> rows;             // The weightiest first.
  std::vector<FindingKind> unavailable;  // The profile cannot show these.
  std::vector<Guid> wrappers;            // See FindWrappers.
};

Findings FindWhatToChange(const Question& question);

}  // namespace memprofd
