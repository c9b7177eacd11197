#include "core/query/symbol_gaps.h"

#include "core/query/sparse_tally.h"

namespace memprofd {

SymbolGaps MeasureGaps(const Question& question, PageRange range, Metric metric) {
  const Fit& fit = question.names->fit();
  if (fit.unresolved.empty() && fit.drifted.empty()) return {};
  ContextView view(question);
  const std::span<const Frame> frames = view.frames().frames();
  std::vector<bool> is_gap(frames.size());
  for (FrameIndex i{}; i < frames.size(); ++i) {
    is_gap[i] = fit.HasDrifted(frames[i]) || question.names->SymbolOf(view.functions().Of(i)) == nullptr;
    if (is_gap[i]) view.Reveal(view.functions().Of(i));
  }

  SymbolGaps gaps;
  SparseTally<Guid> tally;
  view.ForEach(view.all(), Depth::kWhole, [&](const SeenContext& context) {
    bool has_gap = false;
    for (std::size_t i = 0; i < context.stack.size(); ++i) {
      if (!is_gap[context.stack[i]]) continue;
      tally.Add(frames[context.stack[i]].guid, context, i);
      has_gap = true;
    }
    if (has_gap) gaps.at_stake += context.totals;
  });

  const auto row_of = [&](Guid guid) {
    const auto found = tally.rows().find(guid);
    return PlaceRow{{guid}, found == tally.rows().end() ? SelfAndTotal() : found->second.totals};
  };
  for (const Guid guid : fit.unresolved) gaps.unresolved.rows.push_back(row_of(guid));
  for (const DriftedFunction& function : fit.drifted) gaps.drifted.rows.push_back(row_of(function.guid));
  const bool is_filtered = question.filter.selects();
  for (Page<PlaceRow>* page : {&gaps.unresolved, &gaps.drifted}) {
    if (is_filtered) std::erase_if(page->rows, [](const PlaceRow& row) { return row.totals.total.contexts == 0; });
    *page = LargestRows(std::move(page->rows), Scope::kTotal, metric, range);
  }
  return gaps;
}

}  // namespace memprofd
