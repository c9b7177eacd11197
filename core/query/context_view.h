#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <span>
#include <stop_token>
#include <vector>

#include "core/index/names.h"
#include "core/index/profile.h"
#include "core/model/totals.h"
#include "core/query/filter.h"

namespace memprofd {

// The two profiles of a comparison. Every array by side has the base first.
inline constexpr std::size_t kBaseSide = 0;
inline constexpr std::size_t kCurrentSide = 1;
template <typename T>
using BySide = std::array<T, 2>;

// What a function is on the other side of a comparison.
struct Counterpart {
  std::optional<Guid> guid;  // `nullopt` if this function's GUID belongs to another function there.
  const FunctionSymbol* symbol = nullptr;
  bool is_system = false;
  bool is_unsure = false;
};

// What every question about a whole profile starts from.
struct Question {
  const Profile& profile;
  const Names* names = nullptr;  // Null without symbols.
  Thresholds thresholds;
  Filter filter;
  std::stop_token stop;
  std::vector<Counterpart> counterparts;  // By function, in a comparison; see PairFunctions.

  const SymbolTable* symbols() const { return names != nullptr ? &names->symbols() : nullptr; }
  const FunctionSymbol* SymbolOf(FunctionIndex function) const {
    return names != nullptr ? names->SymbolOf(function) : nullptr;
  }
};

struct SeenContext {
  ContextIndex index{};
  AllocType type = AllocType::kNotCold;
  Totals totals;
  // The visible frames, leaf first, until the view's next call. Empty only for a context stored without frames.
  std::span<const FrameIndex> stack;
};

// How much of the visible stack a query looks at. With kLeaf, most stacks are not walked at all.
enum class Depth { kLeaf, kWhole };

// The contexts as one question sees them: classified, filtered and with frames hidden. It has buffers and
// remembers what the patterns matched, so each thread needs its own.
class ContextView {
 public:
  // A function's marks: bits that say which parts of the filter match it. kKnown means that they have been computed.
  static constexpr std::uint8_t kKnown = 1;
  static constexpr std::uint8_t kIgnored = 2;
  static constexpr std::uint8_t kHidden = 4;
  static constexpr std::uint8_t kFirstFocus = 8;  // Each further one has the next bit.
  static_assert(kFirstFocus << (Filter::kMaxFoci - 1) <= UINT8_MAX);

  explicit ContextView(const Question& question);

  const Question& question() const { return question_; }
  const FrameTable& frames() const { return frames_; }
  const FunctionTable& functions() const { return functions_; }
  const ContextTable& contexts() const { return contexts_; }
  auto all() const {
    return std::views::iota(std::size_t{0}, contexts_.size()) |
           std::views::transform([](std::size_t index) { return static_cast<ContextIndex>(index); });
  }

  // Whether the filter says anything of functions.
  bool has_marks() const { return has_marks_; }
  std::uint8_t Match(FunctionIndex function) const;
  // What its patterns of the form FILE:LINE add to that, for the few frames that they match.
  const std::map<FrameIndex, std::uint8_t>& line_marks() const { return line_marks_; }

  // A function that the request names is never hidden.
  void Reveal(FunctionIndex function);
  bool IsHidden(FrameIndex frame) { return has_marks_ && (MarksAt(frame) & kHidden) != 0; }

  // Calls `visit(SeenContext)` for those of the contexts that pass the filter. Throws kCancelled when told to stop.
  template <typename Indexes, typename Visit>
  void ForEach(const Indexes& indexes, Depth depth, Visit visit) {
    for (const ContextIndex index : indexes) {
      ThrowIfStopped(question_.stop);
      SeenContext seen = Classify(index);
      if (question_.filter.type && seen.type != *question_.filter.type) continue;
      if (!HasWantedType(index)) continue;
      if (question_.filter.has_bounds() && !question_.filter.IsWithinBounds(contexts_.ObservationsOf(index))) continue;
      if (ReadVisible(index, depth, seen.stack)) visit(seen);
    }
  }

  bool HasWantedType(ContextIndex index) const { return types_.empty() || is_wanted_type_[types_[index]]; }

  // Without the stack, and whatever the filter says.
  SeenContext Classify(ContextIndex index) const {
    SeenContext seen{index, classifier_.TypeOf(contexts_.ObservationsOf(index))};
    contexts_.AddTo(seen.totals, index, classifier_);
    return seen;
  }

  // Whether the context passes `focus` and `ignore`; if so, sets `stack`.
  bool ReadVisible(ContextIndex index, Depth depth, std::span<const FrameIndex>& stack);
  // Of the context that was last read with Depth::kWhole, with its hidden frames.
  std::span<const FrameIndex> stored_stack() const { return stored_stack_; }

 private:
  void MarkLines();
  void MarkTypes();
  std::uint8_t MarksOf(FunctionIndex function) {
    std::uint8_t& marks = marks_[function];
    return marks != 0 ? marks : marks = Match(function);
  }
  std::uint8_t MarksAt(FrameIndex frame) {
    const auto on_line = line_marks_.find(frame);
    return MarksOf(functions_.Of(frame)) | (on_line != line_marks_.end() ? on_line->second : 0);
  }

  const Question& question_;
  const FrameTable& frames_;
  const FunctionTable& functions_;
  const ContextTable& contexts_;
  const Classifier classifier_;
  const bool selects_by_frame_;
  const bool hides_system_;
  const bool has_marks_;
  std::vector<std::uint8_t> marks_;  // By function, filled in as they are met.
  std::map<FrameIndex, std::uint8_t> line_marks_;
  std::span<const TypeIndex> types_;  // By context, if the filter asks for some.
  std::vector<bool> is_wanted_type_;
  StackCursor cursor_;
  std::span<const FrameIndex> stored_stack_;
  std::vector<FrameIndex> visible_;
  FrameIndex leaf_ = kNoFrame;
};

}  // namespace memprofd
