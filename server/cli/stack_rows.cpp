#include <fmt/format.h>

#include <algorithm>

#include "core/query/context_search.h"
#include "proto-json/answers/units.h"
#include "server/cli/table.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxShownFrames = 16;

ContextScope ScopeOfPlace(const Question& question, const Place& place, GroupBy by) {
  if (by == GroupBy::kType) return {};
  if (by == GroupBy::kFile) return InFile{question.names->IndexOfFile(place.name)};
  return InFunction{place.guid, by == GroupBy::kLine ? std::optional(place.line_offset) : std::nullopt};
}

}  // namespace

void AddStackRows(std::vector<TableRow>& rows, const Question& question, const Place& place, const Ranking& ranking,
                  std::size_t count) {
  if (count == 0) return;
  const auto add_line = [&](std::string text) { rows.emplace_back(rows.back().size()).back() = std::move(text); };
  Question narrowed = question;
  if (ranking.by == GroupBy::kType) {
    narrowed.filter.data_type =
        FunctionPattern(place.name.empty() ? "^$" : place.name.substr(0, FunctionPattern::kMaxBytes));
  }
  const FoundContexts found = FindContexts(narrowed, ScopeOfPlace(question, place, ranking.by), ranking.metric,
                                           {.limit = count}, ranking.scope);
  ContextView view(question);
  for (const FoundContext& context : found.page.rows) {
    const std::uint64_t figure = context.totals[ranking.metric];
    std::span<const FrameIndex> stack;
    if (figure == 0 || !view.ReadVisible(context.index, Depth::kWhole, stack)) continue;
    add_line(fmt::format("  {} ({}) through", Cell(figure, TraitsOf(ranking.metric).unit),
                         HumanShare(figure, found.totals[ranking.metric])));
    for (const FrameIndex index : stack.first(std::min(stack.size(), kMaxShownFrames))) {
      const Frame& frame = view.frames().frames()[index];
      add_line("    " + PlaceCell({frame.guid, frame.line_offset}, GroupBy::kLine,
                                  question.SymbolOf(view.functions().Of(index))));
    }
    if (stack.size() > kMaxShownFrames) add_line("    … " + Counted(stack.size() - kMaxShownFrames, "more frame"));
  }
}

}  // namespace memprofd
