#include "core/query/source_report.h"

#include <algorithm>

#include "core/query/sparse_tally.h"

namespace memprofd {

SourceReport ReportSource(const Question& question, FileIndex file) {
  const Names& names = *question.names;
  const std::vector<FunctionIndex>& in_file = names.files()[file].functions;
  ContextView view(question);
  for (const FunctionIndex function : in_file) view.Reveal(function);

  SparseTally<std::uint32_t> lines;
  SparseTally<Guid> functions;
  view.ForEach(question.profile.ContextsByFunction(question.stop).Through(in_file), Depth::kWhole,
               [&](const SeenContext& context) {
                 for (std::size_t i = 0; i < context.stack.size(); ++i) {
                   const FunctionIndex function = view.functions().Of(context.stack[i]);
                   if (names.FileOf(function) != file) continue;
                   const Frame& frame = view.frames().frames()[context.stack[i]];
                   functions.Add(frame.guid, context, i);
                   if (const auto line = names.SymbolOf(function)->LineAt(frame.line_offset))
                     lines.Add(*line, context, i);
                 }
               });

  SourceReport report;
  for (const auto& [line, row] : lines.rows()) report.lines.push_back({line, row.totals});
  for (const auto& [guid, row] : functions.rows()) report.functions.push_back({{guid}, row.totals});
  std::ranges::sort(report.lines, {}, &SourceLine::line);
  std::ranges::sort(report.functions, {}, [&](const PlaceRow& row) {
    return std::pair(names.symbols().Find(row.place.guid)->line().value_or(0), row.place.guid);
  });
  return report;
}

}  // namespace memprofd
