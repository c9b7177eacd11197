#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/query/top.h"

namespace memprofd {

// Where a line of one side is on the other.
struct LineMatch {
  std::optional<std::uint32_t> line_offset;  // Nothing if the other side's code lacks it.
  bool is_unsure = false;
};

// Follows the lines of functions through an edit, by their order, their columns and what they call.
class LineMatcher {
 public:
  LineMatcher() = default;
  // The questions have been through PairFunctions. The rows, by line, only decide between equally good alignments.
  LineMatcher(const Question& base, const Question& current, std::span<const PlaceRow> base_rows,
              std::span<const PlaceRow> current_rows);

  // Side 0 is the base. A line of a function that has not changed, or of which too little is known, keeps its offset.
  LineMatch Find(std::size_t side, const Place& place) const;

 private:
  std::array<std::map<std::pair<Guid, std::uint32_t>, LineMatch>, 2> matches_;
};

}  // namespace memprofd
