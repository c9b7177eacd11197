#include "core/query/top.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "core/query/selection.h"
#include "core/query/site_classes.h"

namespace memprofd {
namespace {

// Numbers the places of one grouping.
class PlaceNumbers {
 public:
  PlaceNumbers(const Question& question, GroupBy by)
      : question_(question),
        by_(by),
        frames_(question.profile.Frames().frames()),
        functions_(question.profile.Functions()),
        lines_(by == GroupBy::kLine ? &question.profile.Lines(question.stop) : nullptr),
        of_frame_(frames_.size()) {
    for (FrameIndex frame{}; frame < frames_.size(); ++frame) {
      const FunctionIndex function = functions_.Of(frame);
      if (by == GroupBy::kFunction) of_frame_[frame] = function;
      if (by == GroupBy::kLine) of_frame_[frame] = lines_->Of(frame);
      if (by == GroupBy::kFile) of_frame_[frame] = question.names->FileOfFrame(frame);
    }
  }

  std::size_t size() const {
    if (by_ == GroupBy::kFile) return question_.names->files().size();
    return by_ == GroupBy::kLine ? lines_->size() : functions_.size();
  }
  std::span<const std::uint32_t> of_frame() const { return of_frame_; }

  Place operator[](std::uint32_t place) const {
    if (by_ == GroupBy::kFunction) return {functions_.guids()[place]};
    if (by_ == GroupBy::kFile) return {.name = question_.names->files()[place].path};
    const Frame& frame = frames_[lines_->FrameAt(place)];
    return {frame.guid, frame.line_offset};
  }

 private:
  const Question& question_;
  const GroupBy by_;
  const std::span<const Frame> frames_;
  const FunctionTable& functions_;
  const FunctionLines* const lines_;
  std::vector<std::uint32_t> of_frame_;
};

// Returns the first of the node's contexts that its place has not counted yet, and marks the rest as counted. Under
// recursion, a node further up has counted them all.
std::size_t TakeUncounted(ContextIndex first_of_slice, TreeSlice::Node node, std::uint32_t& counted_until) {
  const std::uint32_t end = first_of_slice + node.end;
  const std::uint32_t begin = std::clamp(counted_until, first_of_slice + node.begin, end);
  counted_until = std::max(counted_until, end);
  return begin - first_of_slice;
}

// One metric at one place.
struct Score {
  std::uint64_t value;
  std::uint32_t contexts;
  std::uint32_t counted_until;
};

struct ScoreTally {
  LargeVector<Score> scores;
  std::vector<std::pair<ContextIndex, std::uint32_t>> own;  // A slice's contexts and the places that they start at.
  RunTotals<1> runs;
  TreeSlice::NodeBuffer buffer;
};

std::vector<ScoreTally> ScorePlaces(const Selection& selection, const PlaceNumbers& places, const Ranking& ranking) {
  const std::span<const std::uint32_t> place_of = places.of_frame();
  const auto add = [](Score& score, std::pair<std::uint64_t, std::uint32_t> value_and_contexts) {
    score.value = SaturatingAdd(score.value, value_and_contexts.first);
    score.contexts += value_and_contexts.second;
  };
  const CallTree& tree = selection.Tree();
  const auto add_slice = [&, metric = ranking.metric](ScoreTally& tally, ContextIndex first, std::size_t end) {
    Score* const scores = tally.scores.data();
    tally.own.clear();
    for (ContextIndex context = first; context < end; ++context) {
      const FrameIndex frame = selection.FirstVisibleOf(context);
      // Total scope is summed over the visible nodes below. Those miss a leaf that shows only because all frames are
      // hidden.
      if (frame == kNoFrame || (ranking.scope == Scope::kTotal && !selection.IsHidden(frame))) continue;
      tally.own.emplace_back(context, place_of[frame]);
    }
    // A loop of its own, so that the cache misses of the one before overlap.
    for (const auto& [context, place] : tally.own) {
      const Totals totals = selection.TotalsOf(context);
      add(scores[place], {totals[metric], totals.contexts});
    }
    if (ranking.scope == Scope::kSelf) return;
    const TreeSlice& slice = tree.SliceOf(first);
    tally.runs.Reset(selection, slice);
    for (const TreeSlice::Node node :
         slice.ListNodes(tally.buffer, [&](FrameIndex at) { return !selection.IsHidden(at); })) {
      Score& score = scores[place_of[node.frame]];
      add(score, tally.runs.Of(TakeUncounted(first, node, score.counted_until), node.end, metric));
    }
  };
  return selection.Tally([&] { return ScoreTally{LargeVector<Score>(places.size())}; }, add_slice);
}

// The places on a page of the ranking.
Page<std::uint32_t> ChoosePlaces(const Selection& selection, const PlaceNumbers& places, const Ranking& ranking,
                                 PageRange range) {
  std::vector<ScoreTally> tallies = ScorePlaces(selection, places, ranking);
  LargeVector<Score>& scores = tallies.front().scores;
  std::vector<std::uint32_t> met;
  for (std::uint32_t place = 0; place < scores.size(); ++place) {
    for (const ScoreTally& other : std::span(tallies).subspan(1)) {
      scores[place].value = SaturatingAdd(scores[place].value, other.scores[place].value);
      scores[place].contexts += other.scores[place].contexts;
    }
    if (scores[place].contexts > 0) met.push_back(place);
  }
  return SortedPage(std::move(met), range, [&](std::uint32_t a, std::uint32_t b) {
    return scores[a].value != scores[b].value ? scores[a].value > scores[b].value : places[a] < places[b];
  });
}

struct RowTally {
  struct Row {
    SelfAndTotal totals;
    std::uint32_t counted_until = 0;
  };

  LargeVector<Row> rows;
  Totals totals;
  Totals unattributed;
  RunTotals<1> runs;
  TreeSlice::NodeBuffer buffer;
};

// A row for each of the chosen places, in their order.
Breakdown FillRows(const Selection& selection, const PlaceNumbers& places, std::span<const std::uint32_t> chosen) {
  constexpr std::uint32_t kNoRow = std::numeric_limits<std::uint32_t>::max();
  std::vector<std::uint32_t> row_of_place(places.size(), kNoRow);
  for (std::uint32_t row = 0; row < chosen.size(); ++row) row_of_place[chosen[row]] = row;
  const std::span<const std::uint32_t> place_of = places.of_frame();
  // By frame, and small enough for the processor's cache.
  std::vector<std::uint8_t> has_row(place_of.size());
  std::vector<std::uint8_t> shows_row(place_of.size());
  for (FrameIndex frame{}; frame < place_of.size(); ++frame) {
    has_row[frame] = row_of_place[place_of[frame]] != kNoRow ? 1 : 0;
    shows_row[frame] = selection.IsHidden(frame) ? 0 : has_row[frame];
  }

  const CallTree& tree = selection.Tree();
  const auto add_slice = [&](RowTally& tally, ContextIndex first, std::size_t) {
    const TreeSlice& slice = tree.SliceOf(first);
    const auto row_of = [&](FrameIndex frame) -> RowTally::Row& { return tally.rows[row_of_place[place_of[frame]]]; };
    tally.runs.Reset(selection, slice);
    tally.runs.AddTo(tally.totals, 0, slice.size());
    for (std::size_t context = 0; context < slice.size(); ++context) {
      const FrameIndex frame = selection.FirstVisibleOf(slice.ContextAt(context));
      if (frame != kNoFrame && has_row[frame] == 0) continue;
      tally.runs.AddTo(frame == kNoFrame ? tally.unattributed : row_of(frame).totals.self, context, context + 1);
      if (frame != kNoFrame && selection.IsHidden(frame))
        tally.runs.AddTo(row_of(frame).totals.total, context, context + 1);
    }
    for (const TreeSlice::Node node :
         slice.ListNodes(tally.buffer, [at = shows_row.data()](FrameIndex frame) { return at[frame] != 0; })) {
      RowTally::Row& row = row_of(node.frame);
      tally.runs.AddTo(row.totals.total, TakeUncounted(first, node, row.counted_until), node.end);
    }
  };
  std::vector<RowTally> tallies =
      selection.Tally([&] { return RowTally{LargeVector<RowTally::Row>(chosen.size())}; }, add_slice);

  // The other threads' rows are freed before those of the result are made.
  RowTally& all = tallies.front();
  for (; tallies.size() > 1; tallies.pop_back()) {
    const RowTally& other = tallies.back();
    all.totals += other.totals;
    all.unattributed += other.unattributed;
    for (std::size_t row = 0; row < chosen.size(); ++row) {
      all.rows[row].totals.self += other.rows[row].totals.self;
      all.rows[row].totals.total += other.rows[row].totals.total;
    }
  }
  Breakdown breakdown{all.totals, all.unattributed};
  breakdown.rows.reserve(chosen.size());
  for (std::size_t row = 0; row < chosen.size(); ++row)
    breakdown.rows.push_back({places[chosen[row]], all.rows[row].totals});
  return breakdown;
}

// Looks only at the lines that have both cold contexts and others of their own.
void MarkDisagreement(const Selection& selection, const PlaceNumbers& places, std::span<const std::uint32_t> chosen,
                      std::vector<PlaceRow>& rows) {
  HashMap<std::uint32_t, SelfAndTotal*> mixed;
  std::vector<bool> is_mixed(places.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const Totals& self = rows[row].totals.self;
    if (self.cold_contexts == 0 || self.cold_contexts == self.contexts) continue;
    mixed.emplace(chosen[row], &rows[row].totals);
    is_mixed[chosen[row]] = true;
  }
  if (mixed.empty()) return;
  std::vector<std::uint8_t> is_at_mixed(places.of_frame().size());  // By frame.
  std::ranges::transform(places.of_frame(), is_at_mixed.begin(), [&](std::uint32_t place) { return is_mixed[place]; });

  const std::span<const Frame> frames = selection.question().profile.Frames().frames();
  const CallTree& tree = selection.Tree();
  const auto add_slice = [&](SiteClasses& sites, ContextIndex first, std::size_t last) {
    const TreeSlice& slice = tree.SliceOf(first);
    for (ContextIndex context = first; context < last; ++context) {
      const FrameIndex frame = selection.FirstVisibleOf(context);
      if (frame == kNoFrame || is_at_mixed[frame] == 0) continue;
      const Totals totals = selection.TotalsOf(context);
      if (totals.contexts == 0) continue;
      TreeSlice::Ascent ascent = slice.BelowLeafOf(CallTree::WithinSlice(context));
      sites.Add(frames, frame, totals.cold_contexts != 0, [&] { return slice.Ascend(ascent); });
    }
  };
  std::vector<SiteClasses> parts = selection.Tally([] { return SiteClasses(); }, add_slice);
  for (const SiteClasses& part : std::span(parts).subspan(1)) parts.front().Merge(part);
  for (const FrameIndex frame : parts.front().Disagreeing())
    mixed.at(places.of_frame()[frame])->contexts_disagree = true;
}

// A context has one type, so self and total are the same.
Breakdown BreakDownByType(const Question& question) {
  const Selection selection(question);
  const TypeTable& table = question.names->types();
  const std::span<const TypeIndex> types = table.OfContexts(question.stop);
  std::vector<Totals> sums(table.types().size());
  for (ContextIndex context{}; context < types.size(); ++context) selection.AddTo(sums[types[context]], context);
  Breakdown breakdown;
  for (std::size_t type = 0; type < sums.size(); ++type) {
    breakdown.totals += sums[type];
    if (sums[type].contexts != 0)
      breakdown.rows.push_back({{.name = table.types()[type].name}, {sums[type], sums[type]}});
  }
  return breakdown;
}

}  // namespace

RankedPlaces RankPlaces(const Question& question, const Ranking& ranking, PageRange range) {
  if (ranking.by == GroupBy::kType) {
    Breakdown all = BreakDownByType(question);
    return {all.totals, {}, LargestRows(std::move(all.rows), ranking.scope, ranking.metric, range)};
  }
  const Selection selection(question);
  const PlaceNumbers places(question, ranking.by);
  const Page<std::uint32_t> chosen = ChoosePlaces(selection, places, ranking, range);
  Breakdown filled = FillRows(selection, places, chosen.rows);
  if (ranking.by == GroupBy::kLine) MarkDisagreement(selection, places, chosen.rows, filled.rows);
  return {filled.totals, filled.unattributed, {chosen.count, std::move(filled.rows)}};
}

Breakdown BreakDown(const Question& question, const Ranking& ranking) {
  if (ranking.by == GroupBy::kType) return BreakDownByType(question);
  const Selection selection(question);
  const PlaceNumbers places(question, ranking.by);
  std::vector<std::uint32_t> all(places.size());
  std::iota(all.begin(), all.end(), 0);
  Breakdown breakdown = FillRows(selection, places, all);
  std::erase_if(breakdown.rows, [&](const PlaceRow& row) { return row.totals[ranking.scope].contexts == 0; });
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
