#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "core/query/top.h"

namespace memprofd {

// Where a line of one side is on the other.
struct LineMatch {
  std::optional<std::uint32_t> line_offset;  // Nothing if the other side's code lacks it.
  bool is_unsure = false;
};

// Follows the lines of functions through an edit, by their order, their columns and what they call. The questions have
// been through PairFunctions. The rows, by line, decide which functions matter, and between equally good alignments.
// It leaves out the functions that have not changed, or of which too little is known.
void MatchLines(const Question& base, const Question& current, std::span<const PlaceRow> base_rows,
                std::span<const PlaceRow> current_rows,
                const std::function<void(std::size_t side, const Place&, LineMatch)>& visit);

}  // namespace memprofd
