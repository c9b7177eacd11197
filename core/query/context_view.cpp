#include "core/query/context_view.h"

#include <algorithm>

#include "core/base/vectors.h"

namespace memprofd {

ContextView::ContextView(const Question& question)
    : question_(question),
      frames_(question.profile.Frames(question.stop)),
      functions_(question.profile.Functions(question.stop)),
      contexts_(question.profile.Contexts(question.stop)),
      classifier_(question.profile.schema(), question.thresholds),
      selects_by_frame_(!question.filter.focus.empty() || question.filter.ignore.is_set()),
      hides_system_(
          question.names != nullptr && !question.filter.show_system &&
          (question.names->has_system_files() || std::ranges::any_of(question.counterparts, &Counterpart::is_system))),
      has_marks_(selects_by_frame_ || hides_system_ || !question.filter.hide.empty()),
      marks_(has_marks_ ? functions_.size() : 0),
      cursor_(frames_) {
  if (question.names != nullptr && question.filter.has_lines()) MarkLines();
  if (question.filter.data_type.is_set()) MarkTypes();
}

// A type's whole name stands for that type alone, though it is a part of others.
void ContextView::MarkTypes() {
  const FunctionPattern& pattern = question_.filter.data_type;
  const TypeTable& table = question_.names->types();
  types_ = table.OfContexts(question_.stop);
  const TypeIndex named = table.Find(pattern.expression());
  const bool is_row = named != kUnknownType && std::ranges::find(types_, named) != types_.end();
  for (const BlockType& type : table.types()) {
    is_wanted_type_.push_back(is_row ? &type == &table[named] : pattern.MatchesText(type.name));
  }
}

void ContextView::MarkLines() {
  const Filter& filter = question_.filter;
  for (FrameIndex frame{}; frame < frames_.frames().size(); ++frame) {
    const FunctionSymbol* symbol = question_.SymbolOf(functions_.Of(frame));
    const auto line = symbol != nullptr ? symbol->LineAt(frames_.frames()[frame].line_offset) : std::nullopt;
    if (!line) continue;
    const std::string_view file = question_.names->files()[question_.names->FileOfFrame(frame)].path;
    const auto matches = [&](const FunctionPattern& pattern) { return pattern.MatchesLine(file, *line); };
    if (matches(filter.ignore)) line_marks_[frame] |= kIgnored;
    if (std::ranges::any_of(filter.hide, matches)) line_marks_[frame] |= kHidden;
    for (std::size_t i = 0; i < filter.focus.size(); ++i) {
      if (matches(filter.focus[i])) line_marks_[frame] |= kFirstFocus << i;
    }
  }
}

void ContextView::Reveal(FunctionIndex function) {
  if (has_marks_) marks_[function] = MarksOf(function) & ~kHidden;
  for (auto& [frame, marks] : line_marks_) {
    if (functions_.Of(frame) == function) marks &= ~kHidden;
  }
}

std::uint8_t ContextView::Match(FunctionIndex function) const {
  const Names* names = question_.names;
  const Filter& filter = question_.filter;
  const Guid guid = functions_.guids()[function];
  const FunctionSymbol* symbol = question_.SymbolOf(function);
  static const Counterpart none;
  const Counterpart& other = question_.counterparts.empty() ? none : question_.counterparts[function];
  const auto matches = [&](const FunctionPattern& pattern) {
    return pattern.Matches(guid, symbol) || (other.symbol != nullptr && pattern.Matches(*other.guid, other.symbol));
  };
  const bool is_hidden = (hides_system_ && (other.is_system || names->files()[names->FileOf(function)].is_system)) ||
                         std::ranges::any_of(filter.hide, matches);
  std::uint8_t marks = kKnown | (matches(filter.ignore) ? kIgnored : 0) | (is_hidden ? kHidden : 0);
  for (std::size_t i = 0; i < filter.focus.size(); ++i) {
    if (!(is_hidden && filter.focus[i].is_about_labels()) && matches(filter.focus[i])) marks |= kFirstFocus << i;
  }
  return marks;
}

bool ContextView::ReadVisible(ContextIndex index, Depth depth, std::span<const FrameIndex>& stack) {
  if (depth == Depth::kLeaf && !selects_by_frame_) {
    leaf_ = contexts_.LeafOf(index);
    stack = {&leaf_, leaf_ == kNoFrame ? 0U : 1U};
    if (stack.empty() || !IsHidden(leaf_)) return true;
  }
  stack = stored_stack_ = cursor_.Read(contexts_.PositionOf(index));
  if (!has_marks_ || stack.empty()) return question_.filter.focus.empty();

  std::uint8_t met = 0;
  const std::span<FrameIndex> visible = ScratchSpan(visible_, stack.size());
  std::size_t count = 0;
  for (const FrameIndex frame : stack) {
    const std::uint8_t marks = MarksAt(frame);
    met |= marks;
    visible[count] = frame;
    count += (marks & kHidden) == 0 ? 1 : 0;
  }
  stack = count > 0 ? visible.first(count) : stack.first(1);
  const unsigned all_foci = (kFirstFocus << question_.filter.focus.size()) - kFirstFocus;
  return (met & (kIgnored | all_foci)) == all_foci;
}

}  // namespace memprofd
