#include "core/query/top.h"

#include "core/base/parallel.h"
#include "core/index/root_path.h"

namespace memprofd {
namespace {

struct Grouping {
  std::vector<Place> places;
  std::vector<std::uint32_t> place_of_frame;
};

Grouping GroupFrames(const Question& question, GroupBy by) {
  const std::span<const Frame> frames = question.profile.Frames().frames();
  const FunctionTable& functions = question.profile.Functions();
  Grouping grouping;
  if (by == GroupBy::kFunction) {
    for (const Guid guid : functions.guids()) grouping.places.push_back({guid});
  } else if (by == GroupBy::kFile) {
    for (const SourceFile& file : question.names->files()) grouping.places.push_back({.file = file.path});
  }
  HashMap<std::uint64_t, std::uint32_t> lines;
  grouping.place_of_frame.reserve(frames.size());
  for (FrameIndex frame{}; frame < frames.size(); ++frame) {
    std::uint32_t place = functions.Of(frame);
    if (by == GroupBy::kFile) {
      place = question.names->FileOf(functions.Of(frame));
    } else if (by == GroupBy::kLine) {
      const auto [found, is_new] = lines.try_emplace(std::uint64_t{place} << 32 | frames[frame].line_offset,
                                                     static_cast<std::uint32_t>(lines.size()));
      if (is_new) grouping.places.push_back({frames[frame].guid, frames[frame].line_offset});
      place = found->second;
    }
    grouping.place_of_frame.push_back(place);
  }
  return grouping;
}

// Adds up a run of contexts. A sum moves towards the root when its frame is left, and goes to a place's total from
// the outermost frame there, so that recursion counts once.
class PlaceTally {
 public:
  explicit PlaceTally(const Grouping& grouping)
      : rows(grouping.places.size()), grouping_(grouping), is_on_path_(grouping.places.size()) {}

  void Add(const SeenContext& context) {
    MoveTo(context.stack);
    open_.back().below += context.totals;
    (context.stack.empty() ? unattributed : rows[open_.back().place].self) += context.totals;
  }

  // Returns the sum of all contexts.
  Totals Finish() {
    MoveTo({});
    return open_.front().below;
  }

  LargeVector<SelfAndTotal> rows;
  Totals unattributed;

 private:
  struct OpenFrame {
    Totals below;
    std::uint32_t place = 0;
    bool is_outermost = false;
  };

  void MoveTo(std::span<const FrameIndex> stack) {
    const auto leave = [&] {
      const OpenFrame& frame = open_.back();
      if (frame.is_outermost) {
        rows[frame.place].total += frame.below;
        is_on_path_[frame.place] = 0;
      }
      open_[open_.size() - 2].below += frame.below;
      open_.pop_back();
    };
    const auto enter = [&](FrameIndex frame) {
      const std::uint32_t place = grouping_.place_of_frame[frame];
      PrefetchLine(&rows[place]);
      open_.push_back({{}, place, std::exchange(is_on_path_[place], 1) == 0});
    };
    path_.MoveTo(stack, leave, enter);
  }

  const Grouping& grouping_;
  RootPath path_;
  std::vector<OpenFrame> open_{1};  // The first stands above all roots.
  std::vector<std::uint8_t> is_on_path_;
};

}  // namespace

Breakdown BreakDown(const Question& question, const Ranking& ranking) {
  const std::size_t count = question.profile.Contexts(question.stop).size();
  const Grouping grouping = GroupFrames(question, ranking.by);
  std::vector<Breakdown> sums(PartsFor(count));
  std::vector<LargeVector<SelfAndTotal>> rows(sums.size());
  RunInParts(count, sums.size(), [&](std::size_t part, std::size_t begin, std::size_t end) {
    PlaceTally tally(grouping);
    ContextView(question).ForEach(ContextView::Range(begin, end), Depth::kWhole,
                                  [&](const SeenContext& context) { tally.Add(context); });
    sums[part] = {tally.Finish(), tally.unattributed};
    rows[part] = std::move(tally.rows);
  });

  Breakdown breakdown;
  for (const Breakdown& sum : sums) {
    breakdown.totals += sum.totals;
    breakdown.unattributed += sum.unattributed;
  }
  for (std::size_t place = 0; place < grouping.places.size(); ++place) {
    SelfAndTotal totals;
    for (const LargeVector<SelfAndTotal>& part : rows) {
      totals.self += part[place].self;
      totals.total += part[place].total;
    }
    if (totals[ranking.scope].contexts > 0) breakdown.rows.push_back({grouping.places[place], totals});
  }
  return breakdown;
}

Page<PlaceRow> LargestRows(std::vector<PlaceRow> rows, Scope scope, Metric metric, PageRange range) {
  return SortedPage(std::move(rows), range, [&](const PlaceRow& a, const PlaceRow& b) {
    const std::uint64_t a_value = a.totals[scope][metric];
    const std::uint64_t b_value = b.totals[scope][metric];
    return a_value != b_value ? a_value > b_value : a.place < b.place;
  });
}

}  // namespace memprofd
