#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/hints/build_outcome.h"
#include "core/hints/hint_prediction.h"
#include "core/hints/threshold_suggestions.h"
#include "core/query/paging.h"

namespace memprofd {

struct OutcomeTotal {
  std::uint64_t contexts = 0;
  std::uint64_t size = 0;
};

struct OutcomeTotals {
  std::array<OutcomeTotal, kHintOutcomeNames.size()> by_outcome;

  OutcomeTotal& operator[](HintOutcome outcome) { return by_outcome[static_cast<std::size_t>(outcome)]; }
  const OutcomeTotal& operator[](HintOutcome outcome) const { return by_outcome[static_cast<std::size_t>(outcome)]; }
  // The one with the most bytes, if any has a context.
  std::optional<HintOutcome> Largest() const;
};

// How many of the cold bytes are left after each stage of a build. The verdicts add up to `cold_size`, and so do the
// losses with what is hinted.
struct HintFunnel {
  std::uint64_t cold_size = 0;
  std::uint64_t compiler_cold_size = 0;
  std::uint64_t at_most_size = 0;
  std::uint64_t matched_size = 0;
  std::uint64_t reported_size = 0;
  std::uint64_t hinted_size = 0;
  std::uint64_t wrongly_cold_size = 0;  // The warm bytes of the contexts that are hinted cold.
  OutcomeTotals verdicts;
  OutcomeTotals losses;  // Empty without a build.
};

struct HintRow {
  static constexpr std::size_t kMaxClones = 50;

  Frame place;
  HintFunnel funnel;
  std::uint16_t depth = 0;  // The greatest of the contexts that can be hinted.
  std::size_t clone_count = 0;
  std::vector<Guid> clones;  // Those that most bytes go through come first.
  // Of the context with the most cold bytes.
  ContextId largest{};
  Frame first_visible;
};

struct HintReport {
  bool knows_calls = false;
  HintFunnel funnel;
  Page<HintRow> page;  // The most cold bytes first.
  std::vector<std::string> warnings;
  // If nothing is cold: whether something would be without the filter, and thresholds under which something is.
  bool is_cold_filtered_out = false;
  std::vector<SuggestedThresholds> suggestions;
};

enum class HintRows { kBySite, kByLine };  // The call of the allocator, or the first visible line.

struct HintOptions {
  HintRows by = HintRows::kBySite;
  std::optional<HintOutcome> outcome;  // The rows then cover only the contexts with this verdict or loss.
  PageRange range;
};

// The filter says which contexts count, and changes no verdict.
HintReport ReportHints(const Question& question, const BuildOutcome& build, const HintOptions& options);

}  // namespace memprofd
