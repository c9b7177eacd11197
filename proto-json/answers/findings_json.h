#pragma once

#include <functional>
#include <string>

#include "core/findings/findings.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

// An expression for `hide` that matches the wrappers by their short names, and so their overloads too. Empty for none.
std::string SuggestedHide(const Findings& findings, const Envelope& envelope);

// `link_to_contexts` gives the target that lists a finding's evidence.
std::string FindingsJson(const Envelope& envelope, const Thresholds& thresholds, const Findings& findings,
                         const std::function<std::string(const Finding&)>& link_to_contexts);

}  // namespace memprofd
