#include "core/binary/binary_choice.h"

#include <algorithm>
#include <numeric>

namespace memprofd {
namespace {

bool PlaceAFunctionDifferently(std::span<const SymbolTable> tables) {
  HashMap<Guid, const FunctionSymbol*> first;
  for (const SymbolTable& table : tables) {
    for (const FunctionSymbol& function : table.functions()) {
      if (function.definitions.empty()) continue;
      if (first.try_emplace(function.guid, &function).first->second->definitions != function.definitions) return true;
    }
  }
  return false;
}

// For each frame: 0 if the function is unknown, 1 if it is known, and 2 if the position fits too.
std::vector<std::uint8_t> GradeFrames(const SymbolTable& table, std::span<const Frame> frames,
                                      std::span<const Edge> edges) {
  const Fit fit = AssessFit(table, frames, edges);
  std::vector<std::uint8_t> grades;
  grades.reserve(frames.size());
  for (const Frame& frame : frames) {
    const FunctionSymbol* const function = table.Find(frame.guid);
    grades.push_back(function == nullptr ? 0 : function->definitions.empty() || fit.HasDrifted(frame) ? 1 : 2);
  }
  return grades;
}

}  // namespace

std::vector<bool> ChooseBinaries(std::span<const SymbolTable> tables, std::span<const Frame> distinct_frames,
                                 const std::function<std::span<const Edge>()>& edges) {
  std::vector<bool> is_chosen;
  for (const SymbolTable& table : tables) is_chosen.push_back(!table.functions().empty() || table.is_incomplete());
  if (std::ranges::count(is_chosen, true) == 0) is_chosen.flip();
  if (!PlaceAFunctionDifferently(tables)) return is_chosen;

  std::vector<std::vector<std::uint8_t>> grades;
  std::vector<std::ptrdiff_t> fitting;
  for (const SymbolTable& table : tables) {
    fitting.push_back(std::ranges::count(grades.emplace_back(GradeFrames(table, distinct_frames, edges())), 2));
  }
  std::vector<std::size_t> order(tables.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::size_t table) { return fitting[table]; });
  std::vector<std::uint8_t> best(distinct_frames.size());  // Among those that fit more frames.
  std::size_t better = 0;
  for (const std::size_t table : order) {
    for (; fitting[order[better]] > fitting[table]; ++better) {
      std::ranges::transform(best, grades[order[better]], best.begin(), std::ranges::max);
    }
    if (better > 0 && std::ranges::equal(grades[table], best, std::less_equal())) is_chosen[table] = false;
  }
  return is_chosen;
}

SymbolTable Supplement(const SymbolTable& own, const SymbolTable& other, std::span<const Guid> wanted,
                       std::size_t& added) {
  const auto is_better_in_other = [&](Guid guid) {
    const FunctionSymbol* const known = own.Find(guid);
    const FunctionSymbol* const offered = other.Find(guid);
    return offered != nullptr && (known == nullptr || (known->definitions.empty() && !offered->definitions.empty()));
  };
  std::vector<FunctionSymbol> functions;
  for (const Guid guid : wanted) {
    if (is_better_in_other(guid)) functions.push_back(*other.Find(guid));
  }
  added = functions.size();
  for (const FunctionSymbol& function : own.functions()) {
    if (!is_better_in_other(function.guid)) functions.push_back(function);
  }
  std::vector<std::string> files = own.compiled_files();
  if (added > 0) files.insert(files.end(), other.compiled_files().begin(), other.compiled_files().end());
  return SymbolTable(std::move(functions), own.notes(), own.is_incomplete(), std::move(files));
}

}  // namespace memprofd
