#pragma once

#include <string_view>

#include "core/model/hint.h"

namespace memprofd {

// A verdict or a loss in words, for the answers, the tables, the explorer and the editor alike.
struct HintWording {
  std::string_view label;
  std::string_view prediction;  // Follows "the compiler". Only a verdict on a cold context has one.
  std::string_view remedy;
};

const HintWording& WordingOf(HintOutcome outcome);

}  // namespace memprofd
