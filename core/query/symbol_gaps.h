#pragma once

#include "core/query/top.h"

namespace memprofd {

// How much of the profile lies where the symbols do not fit. A row's `total` covers the contexts with a frame that is
// in the unresolved function, or at one of the drifted function's positions.
struct SymbolGaps {
  Totals at_stake;  // The contexts with any such frame.
  Page<PlaceRow> unresolved;
  Page<PlaceRow> drifted;
};

// Hidden frames count too. A filter leaves only the functions in the contexts that it keeps.
// The question needs names.
SymbolGaps MeasureGaps(const Question& question, PageRange range, Metric metric = Metric::kTotalSize);

}  // namespace memprofd
