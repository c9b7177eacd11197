#pragma once

#include <string>

#include "server/api/call.h"

// Each asks what the route of its name does, with the call's parameters, and writes the result for people. Names from
// the profile cannot steer a terminal.
namespace memprofd {

std::string SummaryTable(Call& call);
std::string FindingsTable(Call& call);
std::string HintsTable(Call& call);
std::string TopTable(Call& call);
std::string DiffTable(Call& call);
// The call has `by`.
std::string TrendTable(Call& call);

}  // namespace memprofd
