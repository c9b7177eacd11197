#pragma once

#include <cstddef>
#include <vector>

#include "core/query/top.h"
#include "server/cli/table.h"

namespace memprofd {

// Adds the `count` largest call stacks of a place below the last of the `rows`, in its last column. A stack has a line
// for its figure, and one for each visible frame, innermost first.
void AddStackRows(std::vector<TableRow>& rows, const Question& question, const Place& place, const Ranking& ranking,
                  std::size_t count);

}  // namespace memprofd
