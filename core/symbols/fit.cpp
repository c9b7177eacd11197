#include "core/symbols/fit.h"

#include <fmt/core.h>

#include <algorithm>

namespace memprofd {
namespace {

constexpr std::size_t kDescribedFunctions = 3;

// An offset that is negative stands for a call without a line, or one in another file. It changes whenever the whole
// function moves, and the compiler matches neither.
bool HasDrifted(const Frame& frame, const FunctionSymbol& function) {
  const bool is_without_line = frame.line_offset == 0 && !function.definitions.empty() && !function.definitions[0].line;
  return !function.positions.empty() && frame.line_offset <= INT32_MAX && !is_without_line &&
         !std::ranges::binary_search(function.positions, Position{frame.line_offset, frame.column});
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
  bool has_debug_info = false;
};

bool IsMismatch(const Fit& fit, const FitEvidence& evidence) {
  if (fit.unresolved.empty()) return false;
  // A symbol table cannot have the functions that were only ever inlined.
  if (fit.resolved > 0 && !evidence.has_debug_info) return 2 * evidence.out_of_line_unresolved > evidence.out_of_line;
  return fit.unresolved.size() > fit.resolved ||
         (evidence.own_fitting == 0 && fit.unresolved.size() > evidence.own_drifted);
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

Fit AssessFit(const SymbolTable& symbols, std::span<const Frame> distinct_frames) {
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
      if (function != nullptr && HasDrifted(*at, *function)) drifted.push_back({at->line_offset, at->column});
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
    if (!IsStandardFunction(*function)) ++(drifted.empty() ? evidence.own_fitting : evidence.own_drifted);
    SortDistinct(drifted);
    if (!drifted.empty()) fit.drifted.push_back({guid, std::move(drifted)});
  }
  fit.verdict = IsMismatch(fit, evidence) ? Verdict::kMismatch
                : !fit.drifted.empty()    ? Verdict::kStale
                : !fit.unresolved.empty() ? Verdict::kPartial
                                          : Verdict::kOk;
  return fit;
}

std::string Describe(const Fit& fit, const SymbolTable& symbols) {
  std::string text =
      fmt::format("fit is {}: {} of {} functions resolved", NameOf(fit.verdict), fit.resolved, fit.functions);
  if (fit.verdict == Verdict::kMismatch) return text + "; this is probably not the program that was profiled";
  if (fit.verdict == Verdict::kPartial) return text + "; /symbols lists the others";
  if (fit.verdict == Verdict::kOk) return text;
  return fmt::format("{}, but lines have moved in {}; use the build that was profiled, or record again", text,
                     DescribeDrifted(fit, symbols));
}

}  // namespace memprofd
