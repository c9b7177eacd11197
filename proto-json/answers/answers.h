#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/compare/diff.h"
#include "core/compare/trend.h"
#include "core/findings/findings.h"
#include "core/format/data_access.h"
#include "core/hints/hints.h"
#include "core/import/raw_conversion.h"
#include "core/query/context_search.h"
#include "core/query/flame.h"
#include "core/query/function_report.h"
#include "core/query/source_report.h"
#include "core/query/summary.h"
#include "core/query/symbol_gaps.h"
#include "core/query/timeline.h"
#include "core/query/type_report.h"
#include "core/source/source_text.h"
#include "proto-json/answers/answer_writer.h"

// The JSON of each question about a profile. The definitions are in this directory's *_json.cpp files.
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

std::string TopJson(const Envelope& envelope, const Ranking& ranking, const RankedPlaces& top);
// A function that only the base has gets its names from there.
std::string DiffJson(const Envelope& envelope, const Envelope& base, const Ranking& ranking, const Diff& diff);
std::string FunctionJson(const Envelope& envelope, Guid guid, const FunctionReport& report);

std::string HintsJson(Envelope envelope, const Thresholds& thresholds, const BuildOutcome& build, HintRows by,
                      const HintReport& report);

// What `hints=true` adds to a list of contexts.
struct ContextHints {
  HintPrediction prediction;
  const BuildOutcome& build;

  void WriteMember(JsonWriter& json, ContextIndex context) const;
};

std::string ContextsJson(const Envelope& envelope, const Question& question, const FoundContexts& found,
                         bool frame_table, const Histograms* histograms = nullptr, const ContextHints* hints = nullptr);

enum class FlameFormat { kTree, kRows };

// `base` is null unless two profiles are compared.
std::string FlameJson(const Envelope& envelope, const Envelope* base, std::span<const FlameNode> nodes,
                      const FlameOptions& options, FlameFormat format);

// An expression for `hide` that matches the wrappers by their short names, and so their overloads too. Empty for none.
std::string SuggestedHide(const Findings& findings, const Envelope& envelope);

// `link_to_contexts` gives the target that lists a finding's evidence.
std::string FindingsJson(const Envelope& envelope, const Thresholds& thresholds, const Findings& findings,
                         const std::function<std::string(const Finding&)>& link_to_contexts);

// A sentence if the resident size is far above the heap, and otherwise empty.
std::string ResidentSizeNote(const Timeline& timeline);

std::string TimelineJson(const Envelope& envelope, std::optional<GroupBy> by, const Timeline& timeline);

std::string LayoutJson(const Envelope& envelope, const TypeReport& report);

// The members' names, with commas between them.
std::string MemberOrderOf(const Packing& packing);

std::string_view NameOf(TextFit fit);

// `text` is null unless it was asked for.
std::string SourceJson(const Envelope& envelope, std::string_view file, const SourceReport& report,
                       const SourceText* text = nullptr);

// `rows` is null for totals alone. The envelope has symbols, which may be empty, if any point has names.
std::string TrendJson(const Envelope& envelope, bool is_by_name, const Ranking& ranking,
                      std::span<const TrendPoint> points, const Page<TrendRow>* rows);

// The three lists as stored, paged together.
std::string DataAccessJson(const Envelope& envelope, const DataAccess& data);

}  // namespace memprofd
