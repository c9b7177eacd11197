#include "core/symbols/fit.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/advice.h"
#include "core/base/vectors.h"
#include "core/symbols/allocator.h"

namespace memprofd {
namespace {

constexpr std::size_t kDescribedFunctions = 3;

// An offset outside the body changes whenever the whole function moves, and the compiler matches none.
bool LacksPosition(const Frame& frame, const FunctionSymbol& function) {
  const bool is_without_line = frame.line_offset == 0 && !function.definitions.empty() && !function.definitions[0].line;
  return !function.positions.empty() && IsInBody(frame.line_offset) && !is_without_line &&
         !std::ranges::binary_search(function.positions, Position{frame.line_offset, frame.column});
}

// The callee as `Edge::callee` gives it.
Guid CalleeInProfile(const CallTarget& call) { return AllocatorNamed(call.callee) ? Guid{} : call.callee; }

// Adds the positions of calls that have moved, and returns whether any call is where the profile has it. A stack can
// lack frames, as after a tail call or a callback, so another callee at a position proves nothing. It counts only when
// the function does call the profile's callee, from a position at which the profile never saw that.
bool CheckEdges(const FunctionSymbol& function, std::span<const Edge> edges, std::vector<Position>& drifted) {
  std::vector<Guid> called_unseen;
  for (const CallTarget& call : function.calls) {
    const Edge edge{function.guid, call.position, CalleeInProfile(call)};
    if (call.kind != CallKind::kIndirect && !std::ranges::binary_search(edges, edge)) {
      called_unseen.push_back(edge.callee);
    }
  }
  SortDistinct(called_unseen);
  bool is_confirmed = false;
  for (const Edge& edge : edges) {
    bool is_explained = !IsInBody(edge.position.line_offset);
    for (const CallTarget& call : function.CallsAt(edge.position)) {
      const bool is_same = call.kind != CallKind::kIndirect && CalleeInProfile(call) == edge.callee;
      is_confirmed |= is_same;
      is_explained |= is_same || call.callee == edge.callee || call.kind == CallKind::kIndirect ||
                      call.kind == CallKind::kForwarding || (edge.callee == Guid{} && call.kind == CallKind::kDirect);
    }
    if (!is_explained && std::ranges::binary_search(called_unseen, edge.callee)) drifted.push_back(edge.position);
  }
  return is_confirmed;
}

// These are in most C++ programs, so finding them proves little.
bool IsStandardFunction(const FunctionSymbol& function) {
  return function.short_name.starts_with("std::") || function.short_name.starts_with("__");
}

// What is counted towards a mismatch.
struct FitEvidence {
  std::size_t out_of_line = 0;
  std::size_t out_of_line_unresolved = 0;
  std::size_t own_fitting = 0;
  std::size_t own_drifted = 0;
  std::size_t own_confirmed = 0;  // Fitting, and with a call that the machine code confirms.
  bool has_main_drifted = false;
  bool has_debug_info = false;
};

bool LacksMostFunctions(const Fit& fit, const FitEvidence& evidence) {
  if (fit.unresolved.empty()) return false;
  // A symbol table cannot have the functions that were only ever inlined.
  if (fit.resolved > 0 && !evidence.has_debug_info) return 2 * evidence.out_of_line_unresolved > evidence.out_of_line;
  return fit.unresolved.size() > fit.resolved ||
         (evidence.own_fitting == 0 && fit.unresolved.size() > evidence.own_drifted);
}

bool LooksLikeTheProgram(const SymbolTable& symbols, const FitEvidence& evidence) {
  return !evidence.has_main_drifted &&
         (evidence.own_confirmed > evidence.own_drifted || (symbols.is_incomplete() && evidence.own_drifted == 0));
}

std::string DescribeDrifted(const Fit& fit, const SymbolTable& symbols) {
  std::string names;
  for (const DriftedFunction& drifted :
       std::span(fit.drifted).first(std::min(fit.drifted.size(), kDescribedFunctions))) {
    names += (names.empty() ? "" : ", ") + symbols.Find(drifted.guid)->short_name;
  }
  if (fit.drifted.size() > kDescribedFunctions) {
    names += fmt::format(" and {} more", fit.drifted.size() - kDescribedFunctions);
  }
  return names;
}

}  // namespace

bool Fit::HasDrifted(const Frame& frame) const {
  const auto function = std::ranges::equal_range(drifted, frame.guid, {}, &DriftedFunction::guid);
  return !function.empty() &&
         std::ranges::binary_search(function[0].positions, Position{frame.line_offset, frame.column});
}

Fit AssessFit(const SymbolTable& symbols, std::span<const Frame> distinct_frames, std::span<const Edge> edges) {
  std::vector<Frame> frames(distinct_frames.begin(), distinct_frames.end());
  std::ranges::sort(frames);
  Fit fit;
  FitEvidence evidence;
  for (auto at = frames.begin(); at != frames.end();) {
    const Guid guid = at->guid;
    const FunctionSymbol* const function = symbols.Find(guid);
    bool is_out_of_line = false;
    std::vector<Position> drifted;
    for (; at != frames.end() && at->guid == guid; ++at) {
      is_out_of_line |= !at->is_inline;
      if (function != nullptr && LacksPosition(*at, *function)) drifted.push_back({at->line_offset, at->column});
    }
    ++fit.functions;
    if (is_out_of_line) ++evidence.out_of_line;
    if (function == nullptr) {
      fit.unresolved.push_back(guid);
      if (is_out_of_line) ++evidence.out_of_line_unresolved;
      continue;
    }
    ++fit.resolved;
    evidence.has_debug_info |= !function->definitions.empty();
    const bool is_confirmed = CheckEdges(*function, std::ranges::equal_range(edges, guid, {}, &Edge::caller), drifted);
    if (!IsStandardFunction(*function)) {
      ++(drifted.empty() ? evidence.own_fitting : evidence.own_drifted);
      if (is_confirmed && drifted.empty()) ++evidence.own_confirmed;
    }
    evidence.has_main_drifted |= !drifted.empty() && function->symbol == "main";
    SortDistinct(drifted);
    if (!drifted.empty()) fit.drifted.push_back({guid, std::move(drifted)});
  }
  const bool lacks_most = LacksMostFunctions(fit, evidence);
  fit.is_excused = lacks_most && LooksLikeTheProgram(symbols, evidence);
  fit.verdict = lacks_most && !fit.is_excused ? Verdict::kMismatch
                : !fit.drifted.empty()        ? Verdict::kStale
                : !fit.unresolved.empty()     ? Verdict::kPartial
                                              : Verdict::kOk;
  return fit;
}

std::string Describe(const Fit& fit, const SymbolTable& symbols) {
  std::string text =
      fmt::format("fit is {}: {} of {} functions resolved", NameOf(fit.verdict), fit.resolved, fit.functions);
  if (fit.verdict == Verdict::kMismatch) return text + "; this is probably not the program that was profiled";
  if (fit.verdict == Verdict::kPartial && fit.is_excused) return text + Advice(NextStep::kAddMissingBinary);
  if (fit.verdict == Verdict::kPartial) return text + Advice(NextStep::kListUnresolved);
  if (fit.verdict == Verdict::kOk) return text;
  return fmt::format("{}, but lines have moved in {}; use the build that was profiled, or record again", text,
                     DescribeDrifted(fit, symbols));
}

}  // namespace memprofd
