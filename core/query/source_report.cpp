#include "core/query/source_report.h"

#include <algorithm>
#include <optional>

#include "core/query/sparse_tally.h"

namespace memprofd {

SourceReport ReportSource(const Question& question, FileIndex file) {
  const Names& names = *question.names;
  const std::vector<FunctionIndex>& in_file = names.files()[file].functions;
  ContextView view(question);
  for (const FunctionIndex function : in_file) view.Reveal(function);

  SparseTally<std::uint32_t> lines;
  SparseTally<Guid> functions;
  const auto line_of = [&](FrameIndex frame) {
    return names.SymbolOf(view.functions().Of(frame))->LineAt(view.frames().frames()[frame].line_offset);
  };
  const std::vector<ContextIndex> through = question.profile.ContextsByFunction(question.stop).Through(in_file);
  view.ForEach(through, Depth::kWhole, [&](const SeenContext& context) {
    for (std::size_t i = 0; i < context.stack.size(); ++i) {
      const FrameIndex frame = context.stack[i];
      if (names.FileOf(view.functions().Of(frame)) != file) continue;
      functions.Add(view.frames().frames()[frame].guid, context, i);
      const std::optional<std::uint32_t> line = line_of(frame);
      if (line) lines.Add(*line, context, i);
      if (line && i == 0) lines.AddSite(view, context);
    }
  });
  lines.MarkDisagreement([&](FrameIndex frame) { return *line_of(frame); });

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
