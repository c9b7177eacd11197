#include "core/query/context_search.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

namespace memprofd {
namespace {

// The functions to look in, and a test of their frames where not every one will do.
struct SearchedPlace {
  std::vector<FunctionIndex> functions;
  std::function<bool(FrameIndex)> holds;
};

SearchedPlace Search(ContextView& view, const InFunction& wanted) {
  const std::optional<FunctionIndex> function = view.functions().Find(wanted.guid);
  if (!function) return {};
  view.Reveal(*function);
  if (!wanted.line_offset) return {{*function}};
  return {{*function}, [frames = view.frames().frames(), wanted](FrameIndex frame) {
            return frames[frame].guid == wanted.guid && frames[frame].line_offset == wanted.line_offset;
          }};
}

SearchedPlace Search(ContextView& view, const InFile& wanted) {
  const Names& names = *view.question().names;
  const SourceFile& file = names.files()[wanted.file];
  for (const FunctionIndex function : file.functions) view.Reveal(function);
  if (!wanted.line) {
    // Testing each frame takes the whole stack, so it is done only where a function has lines in several files.
    const auto has_one_file = [&](FunctionIndex function) {
      return names.SymbolOf(function) == nullptr || names.SymbolOf(function)->other_files.empty();
    };
    if (std::ranges::all_of(file.functions, has_one_file)) return {file.functions};
    return {file.functions, [&names, wanted](FrameIndex frame) { return names.FileOfFrame(frame) == wanted.file; }};
  }
  SearchedPlace place;
  const auto line_of = [](const auto& line_and_function) { return line_and_function.first; };
  for (const auto& [line, function] : std::ranges::equal_range(file.lines, *wanted.line, {}, line_of)) {
    if (place.functions.empty() || place.functions.back() != function) place.functions.push_back(function);
  }
  place.holds = [&view, &names, wanted](FrameIndex frame) {
    const FunctionIndex function = view.functions().Of(frame);
    return names.FileOfFrame(frame) == wanted.file &&
           names.SymbolOf(function)->LineAt(view.frames().frames()[frame].line_offset) == wanted.line;
  };
  return place;
}

FoundContext DescribeContext(ContextView& view, ContextIndex index, StackCursor& cursor, std::set<Guid>& hidden) {
  const Question& question = view.question();
  const SeenContext seen = view.Classify(index);
  FoundContext found{index, seen.type, seen.totals};
  for (const std::uint64_t offset : view.contexts().InfoOffsetsOf(index)) {
    const MemInfo info = question.profile.reader().ReadInfo(offset);
    if (found.observations++ == 0) {
      found.info = info;
    } else {
      found.info.Merge(info);
    }
  }
  found.held = question.profile.HeldBy(index);
  found.warmest = {0, std::numeric_limits<float>::infinity()};
  for (const Observation& observation : view.contexts().ObservationsOf(index)) {
    found.warmest = {std::max(found.warmest.access_density, observation.temperature.access_density),
                     std::min(found.warmest.lifetime_ms, observation.temperature.lifetime_ms)};
    found.is_short_lived |= !question.thresholds.IsLongLived(observation.temperature);
    // In a recording, NaN marks unknown accesses. In other profiles it comes from an observation without blocks.
    if (question.profile.recording().run() && std::isnan(observation.temperature.access_density)) {
      found.is_uncounted = true;
    } else {
      found.is_dense |= !question.thresholds.IsSparse(observation.temperature);
    }
  }
  const std::span<const FrameIndex> stack = cursor.Read(view.contexts().PositionOf(index));
  if (!stack.empty()) found.first_visible = 0;
  for (std::size_t depth = stack.size(); depth-- > 0;) {
    if (view.IsHidden(stack[depth])) {
      hidden.insert(view.frames().frames()[stack[depth]].guid);
    } else {
      found.first_visible = depth;
    }
  }
  return found;
}

}  // namespace

FoundContexts FindContexts(const Question& question, const ContextScope& scope, Metric metric, PageRange range,
                           Scope reach) {
  ContextView view(question);
  SearchedPlace place;
  if (const auto* function = std::get_if<InFunction>(&scope)) place = Search(view, *function);
  if (const auto* file = std::get_if<InFile>(&scope)) place = Search(view, *file);

  std::ranges::sort(place.functions);
  const auto is_there = [&](FrameIndex frame) {
    return place.holds ? place.holds(frame) : std::ranges::binary_search(place.functions, view.functions().Of(frame));
  };

  FoundContexts found;
  std::vector<std::pair<std::uint64_t, ContextIndex>> matches;
  const auto collect = [&](const auto& indexes) {
    const bool needs_stack = place.holds && reach == Scope::kTotal;
    view.ForEach(indexes, needs_stack ? Depth::kWhole : Depth::kLeaf, [&](const SeenContext& context) {
      if (needs_stack && std::ranges::none_of(context.stack, std::ref(place.holds))) return;
      if (reach == Scope::kSelf && !place.functions.empty() && !is_there(context.stack[0])) return;
      found.totals += context.totals;
      matches.emplace_back(~context.totals[metric], context.index);
    });
  };
  if (std::holds_alternative<std::monostate>(scope)) {
    collect(view.all());
  } else if (const auto* id = std::get_if<ContextId>(&scope)) {
    collect(question.profile.ContextsWithId(*id, question.stop));
  } else {
    collect(question.profile.ContextsByFunction(question.stop).Through(place.functions));
  }

  const auto page = SortedPage(std::move(matches), range, std::less());
  found.page.count = page.count;
  StackCursor cursor(view.frames());
  for (const auto& [key, index] : page.rows)
    found.page.rows.push_back(DescribeContext(view, index, cursor, found.hidden));
  return found;
}

}  // namespace memprofd
