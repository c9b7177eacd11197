#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/compare/diff.h"
#include "core/compare/trend.h"
#include "core/findings/findings.h"
#include "core/hints/hints.h"
#include "core/query/source_report.h"
#include "core/query/timeline.h"
#include "core/query/type_report.h"
#include "core/source/source_text.h"
#include "server/api/call.h"

// The typed results that a route writes as JSON and a command as a table. Each function parses the call's parameters
// and asks core. A result points into the call's profiles, so the call has to outlive it.
namespace memprofd {

struct TopResult {
  Envelope envelope;
  Ranking ranking;
  RankedPlaces top;
};
TopResult AskTop(Call& call);

struct TimelineResult {
  Envelope envelope;
  std::optional<GroupBy> by;
  Timeline timeline;
};
TimelineResult AskTimeline(Call& call);

struct LayoutResult {
  Envelope envelope;
  TypeReport report;
};
LayoutResult AskLayout(Call& call);

struct FindingsResult {
  Envelope envelope;
  Findings findings;  // Of all pages.
};
FindingsResult AskFindings(Call& call);
std::string FindingsBody(const Call& call, const FindingsResult& result);

struct HintsResult {
  Envelope envelope;
  const BuildOutcome& build;
  HintOptions options;
  HintReport report;
};
HintsResult AskHints(Call& call);

// The text of the report's file, if a source root holds it.
SourceText SourceTextOf(const Call& call, const Names& names, FileIndex file, const SourceReport& report);

struct DiffResult {
  Envelope base;
  Envelope current;
  Ranking ranking;
  Diff diff;
};
DiffResult AskDiff(Call& call);

struct TrendResult {
  bool is_by_name = false;
  Ranking ranking;
  PageRange range;
  std::string revision;
  std::vector<TrendPoint> points;
  std::optional<Page<TrendRow>> rows;  // Only with `by`.
  std::vector<std::string> warnings;
};
TrendResult AskTrend(Call& call);

}  // namespace memprofd
