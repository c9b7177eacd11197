#include "core/compare/budget_lines.h"

#include <map>

#include "core/compare/diff_functions.h"

namespace memprofd {
namespace {

// The sums of the contexts by their first visible line.
std::map<Place, std::uint64_t> SumsByLine(const Selection& selection, std::span<const ContextIndex> contexts,
                                          Metric metric) {
  HashMap<FrameIndex, std::uint64_t> by_frame;
  for (const ContextIndex context : contexts) {
    std::uint64_t& sum = by_frame[selection.FirstVisibleOf(context)];
    sum = SaturatingAdd(sum, selection.TotalsOf(context)[metric]);
  }
  by_frame.erase(kNoFrame);
  const std::span<const Frame> frames = selection.question().profile.Frames().frames();
  std::map<Place, std::uint64_t> sums;
  for (const auto& [frame, value] : by_frame) {
    std::uint64_t& sum = sums[{frames[frame].guid, frames[frame].line_offset}];
    sum = SaturatingAdd(sum, value);
  }
  return sums;
}

const FunctionSymbol* SymbolIn(const Question& question, Guid guid) {
  return question.names != nullptr ? question.symbols()->Find(guid) : nullptr;
}

std::vector<BudgetLine> LargestFirst(std::vector<BudgetLine> lines) {
  const auto weight = [](const BudgetLine& line) { return line.growth.value_or(line.value); };
  const auto before = [&](const BudgetLine& a, const BudgetLine& b) {
    return weight(a) != weight(b) ? weight(a) > weight(b) : a.place < b.place;
  };
  return SortedPage(std::move(lines), {.limit = BudgetResult::kMaxLines}, before).rows;
}

}  // namespace

BudgetLines::BudgetLines(const Question* base, const Question& current) : alone_(current) {
  if (base == nullptr) return;
  Question& before = base_question_.emplace(*base);
  Question& after = current_question_.emplace(current);
  PairFunctions(before, after);
  base_.emplace(before);
  current_.emplace(after);
  const Ranking by_line{GroupBy::kLine};
  map_ = PlaceMap(before, after, by_line.by, BreakDown(before, by_line).rows, BreakDown(after, by_line).rows);
}

std::vector<BudgetLine> BudgetLines::Largest(std::span<const ContextIndex> current, Metric metric) const {
  std::vector<BudgetLine> lines;
  for (const auto& [place, value] : SumsByLine(alone_, current, metric)) {
    if (value > 0) lines.push_back({place, SymbolIn(alone_.question(), place.guid), value});
  }
  return LargestFirst(std::move(lines));
}

std::vector<BudgetLine> BudgetLines::ThatGrew(std::span<const ContextIndex> base, std::span<const ContextIndex> current,
                                              Metric metric, Scale base_scale) const {
  std::map<Place, std::pair<std::uint64_t, bool>> earlier;  // By current place: the value, and whether it is unsure.
  for (const auto& [place, value] : SumsByLine(*base_, base, metric)) {
    const PlaceMap::Match now = map_.Find(kBaseSide, place);
    if (now.place) earlier.try_emplace(*now.place, base_scale(value), now.is_unsure);
  }
  std::vector<BudgetLine> lines;
  for (const auto& [place, value] : SumsByLine(*current_, current, metric)) {
    const auto [was, is_unsure] = earlier.try_emplace(place, 0, map_.Find(kCurrentSide, place).is_unsure).first->second;
    if (value <= was) continue;
    const FunctionSymbol* symbol = SymbolIn(*current_question_, place.guid);
    if (symbol == nullptr) symbol = SymbolIn(*base_question_, place.guid);
    lines.push_back({place, symbol, value, value - was, is_unsure});
  }
  return LargestFirst(std::move(lines));
}

}  // namespace memprofd
