#include "core/query/function_report.h"

#include <algorithm>

#include "core/query/sparse_tally.h"

namespace memprofd {

FunctionReport ReportFunction(const Question& question, Guid guid, Metric metric, PageRange range) {
  ContextView view(question);
  const FunctionTable& functions = view.functions();
  const std::optional<FunctionIndex> function = functions.Find(guid);
  if (!function) return {};
  view.Reveal(*function);

  FunctionReport report;
  SparseTally<FunctionIndex> callers;
  SparseTally<std::uint64_t> calls;  // By caller, in the upper half, and line offset.
  SparseTally<FunctionIndex> callees;
  SparseTally<std::uint32_t> lines;
  const std::vector<ContextIndex> through = question.profile.ContextsByFunction(question.stop).Through({&*function, 1});
  view.ForEach(through, Depth::kWhole, [&](const SeenContext& context) {
    const std::span<const FrameIndex> stack = context.stack;
    report.totals.total += context.totals;
    for (std::size_t i = 0; i < stack.size(); ++i) {
      if (functions.Of(stack[i]) != *function) continue;
      if (i == 0) report.totals.self += context.totals;
      lines.Add(view.frames().frames()[stack[i]].line_offset, context, i);
      if (i == 0) lines.AddSite(view, context);
      if (i > 0) callees.Add(functions.Of(stack[i - 1]), context, i - 1);
      if (i + 1 == stack.size()) continue;
      const FunctionIndex caller = functions.Of(stack[i + 1]);
      callers.Add(caller, context, i + 1);
      calls.Add(std::uint64_t{caller} << 32 | view.frames().frames()[stack[i + 1]].line_offset, context, i + 1);
    }
  });
  lines.MarkDisagreement([&](FrameIndex frame) { return view.frames().frames()[frame].line_offset; });

  const auto largest = [&](const auto& tally, auto place_of) {
    std::vector<PlaceRow> rows;
    for (const auto& [key, row] : tally.rows()) rows.push_back({place_of(key), row.totals});
    return LargestRows(std::move(rows), Scope::kTotal, metric, range);
  };
  const auto neighbour = [&](FunctionIndex other) { return Place{functions.guids()[other]}; };
  // The largest value and, of equals, the first line.
  HashMap<FunctionIndex, std::pair<std::uint64_t, std::uint32_t>> main_calls;
  for (const auto& [key, row] : calls.rows()) {
    auto& best = main_calls[static_cast<FunctionIndex>(key >> 32)];
    best = std::max(best, {row.totals.total[metric], ~static_cast<std::uint32_t>(key)});
  }
  report.callers = largest(
      callers, [&](FunctionIndex caller) { return Place{functions.guids()[caller], ~main_calls.at(caller).second}; });
  report.callees = largest(callees, neighbour);
  report.lines = largest(lines, [&](std::uint32_t line_offset) { return Place{guid, line_offset}; });
  return report;
}

}  // namespace memprofd
