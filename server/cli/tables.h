#pragma once

#include <cstddef>
#include <string>

#include "server/api/call.h"

// Each asks what the route of its name does, with the call's parameters, and writes the result for people. Names from
// the profile cannot steer a terminal.
namespace memprofd {

struct TableOptions {
  static constexpr std::size_t kMaxStacks = 100;

  std::size_t stacks = 0;  // How many call stacks to show under each row.
};

std::string SummaryTable(Call& call, const TableOptions& options);
std::string FindingsTable(Call& call, const TableOptions& options);
std::string HintsTable(Call& call, const TableOptions& options);
std::string TopTable(Call& call, const TableOptions& options);
std::string DiffTable(Call& call, const TableOptions& options);
std::string TimelineTable(Call& call, const TableOptions& options);
std::string LayoutTable(Call& call, const TableOptions& options);
// The call has `by`.
std::string TrendTable(Call& call, const TableOptions& options);

// Only the chart, and nothing for a profile that is no recording.
std::string SmallTimeline(Call& call);

}  // namespace memprofd
