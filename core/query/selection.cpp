#include "core/query/selection.h"

namespace memprofd {

Selection::Selection(const Question& question)
    : question_(question),
      contexts_(question.profile.Contexts(question.stop)),
      classifier_(question.profile.schema(), question.thresholds),
      type_(question.filter.type) {
  const ContextView view(question);
  if (view.has_marks()) {
    tree_ = &Tree();
    MarkFrames();
    for (const auto& [frame, marks] : view.line_marks()) marks_[frame] |= marks;
  }
  if (!question.filter.focus.empty() || question.filter.ignore.is_set()) DropByFrames();
  if (question.filter.has_bounds()) DropByMeans();
  if (!question.filter.data_type.is_set()) return;
  is_dropped_.resize(contexts_.size());
  for (ContextIndex context{}; context < contexts_.size(); ++context) {
    if (!view.HasWantedType(context)) is_dropped_[context] = 1;
  }
}

Totals Selection::Sum() const {
  const auto add = [&](Totals& sum, ContextIndex first, std::size_t end) {
    for (ContextIndex context = first; context < end; ++context) AddTo(sum, context);
  };
  Totals sum;
  for (const Totals& part : Tally([] { return Totals(); }, add)) sum += part;
  return sum;
}

void Selection::MarkFrames() {
  const FunctionTable& functions = question_.profile.Functions();
  std::vector<std::uint8_t> of_function(functions.size());
  RunInParts(functions.size(), PartsFor(functions.size()), [&](std::size_t, std::size_t begin, std::size_t end) {
    const ContextView view(question_);
    for (auto function = static_cast<FunctionIndex>(begin); function < end; ++function) {
      ThrowIfStopped(question_.stop);
      of_function[function] = view.Match(function);
    }
  });
  marks_.resize(question_.profile.Frames().frames().size());
  for (FrameIndex frame{}; frame < marks_.size(); ++frame) marks_[frame] = of_function[functions.Of(frame)];
}

void Selection::DropByFrames() {
  // A context starts with a bit for each focus that it has yet to meet.
  const std::size_t foci = question_.filter.focus.size();
  is_dropped_.resize(contexts_.size(), (ContextView::kFirstFocus << foci) - ContextView::kFirstFocus);
  const auto mark_slice = [&](TreeSlice::NodeBuffer& buffer, ContextIndex first, std::size_t) {
    const auto flip_under = [&](std::uint8_t mark) {
      std::uint8_t* const flags = &is_dropped_[first];
      const auto is_marked = [marks = marks_.data(), mark](FrameIndex frame) { return (marks[frame] & mark) != 0; };
      std::uint16_t done = 0;
      for (const TreeSlice::Node node : tree_->SliceOf(first).ListNodes(buffer, is_marked)) {
        for (done = std::max(done, node.begin); done < node.end; ++done) flags[done] ^= mark;
      }
    };
    for (std::size_t i = 0; i < foci; ++i) flip_under(ContextView::kFirstFocus << i);
    if (question_.filter.ignore.is_set()) flip_under(ContextView::kIgnored);
  };
  Tally([] { return TreeSlice::NodeBuffer(); }, mark_slice);
}

void Selection::DropByMeans() {
  is_dropped_.resize(contexts_.size());
  ForEachSlice([&](ContextIndex first, std::size_t end) {
    for (ContextIndex context = first; context < end; ++context) {
      if (!question_.filter.IsWithinBounds(contexts_.ObservationsOf(context))) is_dropped_[context] = 1;
    }
  });
}

}  // namespace memprofd
