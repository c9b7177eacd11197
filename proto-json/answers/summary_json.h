#pragma once

#include <optional>
#include <string>

#include "core/import/raw_conversion.h"
#include "core/query/summary.h"
#include "core/query/symbol_gaps.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

// What is known of the file beyond its indexed bytes.
struct FileFacts {
  std::uint64_t size = 0;
  const RawSummary* raw = nullptr;
};

std::string SummaryJson(const Envelope& envelope, const Question& question, const FileFacts& file,
                        const Summary& summary);
std::string DistributionJson(const Envelope& envelope, const Thresholds& thresholds,
                             const std::vector<DistributionCell>& cells);
std::string SymbolGapsJson(const Envelope& envelope, const Fit& fit, const SymbolGaps& gaps);

// `functions`, `resolved`, `fit`, and `unused_binaries` if there are any.
void WriteFitMembers(JsonWriter& json, const Fit& fit);

}  // namespace memprofd
