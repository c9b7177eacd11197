#pragma once

#include <string>

#include "core/hints/hints.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

std::string HintsJson(Envelope envelope, const Thresholds& thresholds, const BuildOutcome& build, HintRows by,
                      const HintReport& report);

// What `hints=true` adds to a list of contexts.
struct ContextHints {
  HintPrediction prediction;
  const BuildOutcome& build;

  void WriteMember(JsonWriter& json, ContextIndex context) const;
};

}  // namespace memprofd
