#pragma once

#include <string>
#include <string_view>

#include "core/findings/findings.h"
#include "core/model/hint.h"

namespace memprofd {

// What a finding saw, in words.
std::string SummaryOf(const Finding& finding, const Totals& whole, const MetricSet& metrics,
                      const Thresholds& thresholds);
// What to change, chosen by the evidence.
std::string AdviceFor(const Finding& finding);

// A verdict or a loss in words, for the answers, the tables, the explorer and the editor alike.
struct HintWording {
  std::string_view label;
  std::string_view prediction;  // Follows "the compiler". Only a verdict on a cold context has one.
  std::string_view remedy;
};

const HintWording& WordingOf(HintOutcome outcome);

}  // namespace memprofd
