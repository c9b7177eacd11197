#pragma once

#include "core/query/top.h"

namespace memprofd {

struct FunctionReport {
  SelfAndTotal totals;
  // Largest first. For a neighbour only `total` counts: the contexts in which the two frames are adjacent.
  Page<PlaceRow> callers;  // Each at the line whose calls have most of the metric.
  Page<PlaceRow> callees;
  Page<PlaceRow> lines;
};

// Reads only the contexts through the function. One that is in no frame has an empty report.
FunctionReport ReportFunction(const Question& question, Guid guid, Metric metric, PageRange range);

}  // namespace memprofd
