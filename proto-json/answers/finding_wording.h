#pragma once

#include <string>

#include "core/findings/findings.h"

// A finding in words, for answers and tables.
namespace memprofd {

// What was seen.
std::string SummaryOf(const Finding& finding, const Totals& whole, const MetricSet& metrics,
                      const Thresholds& thresholds);
// What to change, chosen by the evidence.
std::string AdviceFor(const Finding& finding);

}  // namespace memprofd
