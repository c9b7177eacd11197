#include "core/query/selection.h"

#include <variant>

namespace memprofd {

Selection::Selection(const Question& question)
    : question_(question),
      contexts_(question.profile.Contexts(question.stop)),
      classifier_(question.profile.schema(), question.thresholds),
      type_(question.filter.type) {
  if (!ContextView(question).has_marks()) return;
  tree_ = &Tree();
  MarkFrames();
  if (question.filter.focus.is_set() || question.filter.ignore.is_set()) DropByFrames();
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
  is_dropped_.resize(contexts_.size(), question_.filter.focus.is_set() ? 1 : 0);
  const auto set_under = [&](const TreeSlice& slice, std::uint8_t mark, std::uint8_t is_dropped) {
    std::uint8_t* const flags = &is_dropped_[slice.ContextAt(0)];
    std::size_t done = 0;
    slice.ForEachNode([marks = marks_.data(), mark](FrameIndex frame) { return (marks[frame] & mark) != 0; },
                      [&](FrameIndex, std::size_t begin, std::size_t end) {
                        for (done = std::max(done, begin); done < end; ++done) flags[done] = is_dropped;
                      });
  };
  ForEachSlice([&](const TreeSlice& slice) {
    if (question_.filter.focus.is_set()) set_under(slice, ContextView::kFocused, 0);
    if (question_.filter.ignore.is_set()) set_under(slice, ContextView::kIgnored, 1);
  });
}

void Selection::ForEachSlice(const std::function<void(const TreeSlice&)>& visit) const {
  const CallTree& tree = Tree();
  Tally([] { return std::monostate(); },
        [&](std::monostate, ContextIndex first, std::size_t) { visit(tree.SliceOf(first)); });
}

}  // namespace memprofd
