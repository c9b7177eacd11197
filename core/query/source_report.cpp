#include "core/query/source_report.h"

#include <algorithm>

#include "core/query/sparse_tally.h"

namespace memprofd {
namespace {

std::optional<Md5> AgreedChecksum(const Names& names, FileIndex file) {
  std::optional<Md5> agreed;
  for (const FunctionIndex function : names.files()[file].functions) {
    if (names.FileOf(function) != file) continue;
    const std::optional<Md5>& own = names.SymbolOf(function)->file_md5;
    if (own && agreed && own != agreed) return std::nullopt;
    if (own) agreed = own;
  }
  return agreed;
}

}  // namespace

SourceReport ReportSource(const Question& question, FileIndex file) {
  const Names& names = *question.names;
  const std::vector<FunctionIndex>& in_file = names.files()[file].functions;
  ContextView view(question);
  for (const FunctionIndex function : in_file) view.Reveal(function);

  SparseTally<std::uint32_t> lines;
  SparseTally<Guid> functions;
  HashMap<std::uint32_t, Place> innermost;
  const auto line_of = [&](FrameIndex frame) {
    return names.SymbolOf(view.functions().Of(frame))->LineAt(view.frames().frames()[frame].line_offset);
  };
  const std::vector<ContextIndex> through = question.profile.ContextsByFunction(question.stop).Through(in_file);
  view.ForEach(through, Depth::kWhole, [&](const SeenContext& context) {
    for (std::size_t i = 0; i < context.stack.size(); ++i) {
      const FrameIndex frame = context.stack[i];
      const Place place{view.frames().frames()[frame].guid, view.frames().frames()[frame].line_offset};
      if (names.FileOf(view.functions().Of(frame)) == file) functions.Add(place.guid, context, i);
      if (names.FileOfFrame(frame) != file) continue;
      const std::optional<std::uint32_t> line = line_of(frame);
      if (!line) continue;
      lines.Add(*line, context, i);
      if (i == 0) lines.AddSite(view, context);
      Place& named = innermost.try_emplace(*line, place).first->second;
      if (std::pair(place.line_offset, place.guid) < std::pair(named.line_offset, named.guid)) named = place;
    }
  });
  lines.MarkDisagreement([&](FrameIndex frame) { return *line_of(frame); });

  SourceReport report{.file_md5 = AgreedChecksum(names, file)};
  for (const auto& [line, row] : lines.rows()) report.lines.push_back({innermost.at(line), row.totals});
  for (const auto& [guid, row] : functions.rows()) report.functions.push_back({{guid}, row.totals});
  std::ranges::sort(report.lines, {}, [&](const PlaceRow& row) {
    return names.symbols().Find(row.place.guid)->LineAt(row.place.line_offset);
  });
  std::ranges::sort(report.functions, {}, [&](const PlaceRow& row) {
    return std::pair(names.symbols().Find(row.place.guid)->line().value_or(0), row.place.guid);
  });
  return report;
}

}  // namespace memprofd
