#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/large_vector.h"
#include "core/model/hint.h"
#include "core/query/context_view.h"

namespace memprofd {

struct PredictedHint {
  ClassifiedSize winner;
  // How many frames from the leaf on set it apart from all contexts of the other class. 0 if no number does.
  std::uint16_t depth = 0;
  HintOutcome verdict = HintOutcome::kNotCold;
  // Another context differs from it only in inline flags. The compiler sees one, and its size counts there.
  bool is_repeat = false;
};

// What clang 22 can make of each context at best. It follows the question's thresholds and never its filter, since the
// compiler sees every context of a site.
struct HintPrediction {
  explicit HintPrediction(const Question& question);

  // Without the calls of the profiled binary, nothing is refused as kNotNew or kIndirect.
  bool knows_calls = false;
  std::vector<std::string> warnings;
  // For each frame, the first that has its function and position. That one stands for the site.
  std::vector<FrameIndex> sites;
  LargeVector<PredictedHint> contexts;
};

}  // namespace memprofd
