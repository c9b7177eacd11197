// A function is first tried where it is expected: at its compiled line, shifted as far as the function before it was.
// Then come the definitions that mention its name, nearest first. A place fits if a token starts at each of the
// function's positions. If none fits, the nearest definition is taken as edited, and its lines are matched one by one.
// A function whose name is not spelled out, such as a lambda or one from a macro, is found by its positions alone.

#include "core/source/function_places.h"

#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <unordered_map>

#include "core/model/frame.h"
#include "core/source/code_text.h"

namespace memprofd {
namespace {

using PlaceKind = FunctionPlace::Kind;

constexpr std::size_t kMaxMentionsTried = 64;
constexpr std::int64_t kMaxLinesSearched = 200;
constexpr std::int64_t kMaxLinesGuessed = 10;  // With fewer than kConvincingColumns positions to go by.
// About one column in three of any line starts a token, so this many seldom fit by chance.
constexpr std::size_t kConvincingColumns = 8;

// The word that a definition spells out. Empty for operators, lambdas and what the compiler generates.
std::string_view SpelledName(std::string_view short_name) {
  std::string_view name = short_name.substr(short_name.rfind(':') + 1);
  if (name.starts_with('~')) name.remove_prefix(1);
  const bool is_generated = name.starts_with("__") || name.starts_with("_GLOBAL_");
  return !is_generated && std::ranges::all_of(name, IsWordByte) ? name : "";
}

// Such a line can define functions without naming them.
bool StartsWithMacroCall(std::string_view line) {
  static const RE2 call(R"(^\s*[A-Z][A-Z\d_]{2,}\s*(\(|;?\s*$))");
  return RE2::PartialMatch({line.data(), line.size()}, call);
}

// 0, 1, -1, 2, -2 and so on.
std::int64_t Outwards(std::int64_t step) { return step % 2 == 0 ? -step / 2 : step / 2 + 1; }

// Tests one function's positions against the text.
class PositionMatcher {
 public:
  PositionMatcher(const CompiledFunction& function, const CodeText& code) : code_(code) {
    // Code from before its first line, such as a member's default value, has an offset that has wrapped round.
    std::ranges::copy_if(function.positions, std::back_inserter(positions_),
                         [](const Position& at) { return at.column != 0 && IsInBody(at.line_offset); });
  }

  std::size_t column_count() const { return positions_.size(); }

  bool FitsAt(std::int64_t start) const {
    if (start < 1 || start > code_.line_count()) return false;
    const auto first = static_cast<std::uint32_t>(start);
    const CodeText::Statement statement = code_.StatementAt(first);
    if (statement.has_body && code_.HasForeignCode(first, statement.last_line)) return true;
    // Past its end, a definition has only code from elsewhere, such as members' default values in a header.
    const bool is_definition = statement.has_body || code_.Line(statement.last_line).find("default") != kNowhere;
    return std::ranges::all_of(positions_, [&](const Position& at) {
      const std::int64_t line = start + at.line_offset;
      return (is_definition && line > statement.last_line) || code_.StartsToken(line, at.column);
    });
  }

  // As FitsAt, but every position has to fit. For places with no other evidence.
  bool FitsWhollyAt(std::int64_t start) const { return Fit(positions_, start, code_.line_count()); }

  // Matches the body line by line. Where the next few positions do not fit, it searches up and down for a shift at
  // which they do. A line that fits both with and without that shift is left out.
  FunctionPlace FollowFrom(std::uint32_t start) const {
    FunctionPlace place{.kind = PlaceKind::kEdited, .line = start};
    const std::int64_t last = code_.StatementAt(start).last_line;
    std::int64_t origin = start;
    std::int64_t previous = origin - 1;
    for (std::span<const Position> rest = positions_; !rest.empty();) {
      const std::uint32_t offset = rest.front().line_offset;
      const std::size_t in_line = std::ranges::upper_bound(rest, offset, {}, &Position::line_offset) - rest.begin();
      const auto ahead = rest.first(std::min(rest.size(), std::max(in_line, kConvincingColumns)));
      const auto fits = [&](std::span<const Position> some, std::int64_t from) {
        return from + offset > previous && Fit(some, from, last);
      };
      const bool fits_alone = fits(rest.first(in_line), origin);
      const std::int64_t steps = 2 * (ahead.size() < kConvincingColumns ? kMaxLinesGuessed : kMaxLinesSearched);
      std::int64_t step = 0;
      while (offset != 0 && step <= steps && !fits(ahead, origin + Outwards(step))) ++step;
      const bool has_shifted = step != 0 && step <= steps;
      if (has_shifted) {
        origin += Outwards(step);
        DropAmbiguous(origin, last, place.edited_lines);
      }
      if (has_shifted != fits_alone) {  // With both, it fits two lines.
        previous = origin + offset;
        place.edited_lines[offset] = static_cast<std::uint32_t>(previous);
      } else if (!has_shifted) {
        DropLookalikes(offset, place.edited_lines);
      }
      rest = rest.subspan(in_line);
    }
    return place;
  }

 private:
  static constexpr std::size_t kNowhere = std::string_view::npos;

  std::span<const Position> ColumnsOf(std::uint32_t offset) const {
    return std::ranges::equal_range(positions_, offset, {}, &Position::line_offset);
  }

  // The lines have shifted. Those before that fit the new origin as well may have shifted too.
  void DropAmbiguous(std::int64_t origin, std::int64_t last, std::map<std::uint32_t, std::uint32_t>& found) const {
    while (!found.empty() && found.rbegin()->first != 0 && Fit(ColumnsOf(found.rbegin()->first), origin, last)) {
      found.erase(std::prev(found.end()));
    }
  }

  // A line is gone. If its columns fit the line before, that may be the one that is gone, and so on upwards.
  void DropLookalikes(std::uint32_t offset, std::map<std::uint32_t, std::uint32_t>& found) const {
    while (!found.empty()) {
      const auto [previous, line] = *found.rbegin();
      if (!Fit(ColumnsOf(offset), std::int64_t{line} - offset, line)) return;
      found.erase(previous);
      offset = previous;
    }
  }

  bool Fit(std::span<const Position> some, std::int64_t origin, std::int64_t last) const {
    return std::ranges::all_of(some, [&](const Position& at) {
      return origin + at.line_offset <= last && code_.StartsToken(origin + at.line_offset, at.column);
    });
  }

  const CodeText& code_;
  std::vector<Position> positions_;
};

class FunctionFinder {
 public:
  FunctionFinder(std::span<const CompiledFunction> functions, std::string_view text) : code_(text) {
    for (const CompiledFunction& function : functions) mentions_[SpelledName(function.short_name)];
    for (std::uint32_t line = 1; line <= code_.line_count(); ++line) {
      ForEachWord(code_.Line(line), [&](std::string_view word) {
        const auto found = mentions_.find(word);
        if (found == mentions_.end()) return;
        if (found->second.empty() || found->second.back() != line) found->second.push_back(line);
      });
    }
  }

  FunctionPlace Find(const CompiledFunction& function) {
    if (function.line == 0) return {.kind = PlaceKind::kInPlace};
    const std::string_view name = SpelledName(function.short_name);
    const std::vector<std::uint32_t>& mentions = mentions_.at(name);
    const auto after = shifts_.upper_bound(function.line);
    const std::int64_t expected = function.line + std::prev(after)->second;
    const auto is_macro_at = [&](std::int64_t line) {
      return !std::ranges::binary_search(mentions, line) && StartsWithMacroCall(code_.Line(line));
    };
    const PositionMatcher matcher(function, code_);
    FunctionPlace place = FindByName(function, matcher, mentions, expected);
    const bool is_from_macro = place.kind != PlaceKind::kInPlace && place.kind != PlaceKind::kMoved &&
                               (is_macro_at(expected) || is_macro_at(function.line));
    if (is_from_macro || mentions.empty()) {
      FunctionPlace unnamed = FindByPositions(function, matcher, expected, name.empty() || is_from_macro);
      if (place.kind == PlaceKind::kLost || unnamed.kind < PlaceKind::kEdited) place = std::move(unnamed);
    }
    place.is_named = !name.empty() && !is_from_macro;
    place.is_mentioned = !mentions.empty();
    if (place.kind != PlaceKind::kLost) shifts_[function.line] = std::int64_t{place.line} - function.line;
    for (const auto& [offset, line] : place.edited_lines) {
      shifts_[function.line + offset] = std::int64_t{line} - function.line - offset;
    }
    return place;
  }

 private:
  static FunctionPlace Whole(const CompiledFunction& function, std::int64_t line) {
    return {line == function.line ? PlaceKind::kInPlace : PlaceKind::kMoved, static_cast<std::uint32_t>(line)};
  }

  FunctionPlace FindByName(const CompiledFunction& function, const PositionMatcher& matcher,
                           const std::vector<std::uint32_t>& mentions, std::int64_t expected) const {
    for (const std::int64_t line : {expected, std::int64_t{function.line}}) {
      if (std::ranges::binary_search(mentions, line) && matcher.FitsAt(line)) return Whole(function, line);
    }
    if (matcher.column_count() == 0) return {};
    const std::size_t middle = std::ranges::lower_bound(mentions, expected) - mentions.begin();
    std::span<const std::uint32_t> near = std::span(mentions).subspan(middle - std::min(middle, kMaxMentionsTried / 2));
    near = near.first(std::min(near.size(), kMaxMentionsTried));
    std::vector<std::uint32_t> definitions;
    std::ranges::copy_if(near, std::back_inserter(definitions),
                         [&](std::uint32_t line) { return code_.StatementAt(line).has_body; });
    std::ranges::sort(definitions, {}, [&](std::uint32_t line) { return std::pair(std::abs(line - expected), line); });
    for (const std::uint32_t line : definitions) {
      // A caller's `if (Name()) {` has a body too. With the overloads, that makes the nearest one likely to be edited.
      if (line == definitions.front() ? matcher.FitsAt(line) : matcher.FitsWhollyAt(line)) return Whole(function, line);
    }
    if (definitions.empty()) return {};
    FunctionPlace edited = matcher.FollowFrom(definitions.front());
    const bool is_plausible = definitions.front() == expected || edited.edited_lines.size() > 1;
    return is_plausible ? edited : FunctionPlace();
  }

  FunctionPlace FindByPositions(const CompiledFunction& function, const PositionMatcher& matcher, std::int64_t expected,
                                bool may_lack_name) const {
    // A macro may have renamed it, but then it has not moved by itself.
    if (!may_lack_name) return matcher.FitsAt(expected) ? Whole(function, expected) : FunctionPlace();
    if (matcher.FitsAt(expected)) return Whole(function, expected);
    for (std::int64_t step = 1; matcher.column_count() >= kConvincingColumns && step <= 2 * kMaxLinesSearched; ++step) {
      const std::int64_t line = expected + Outwards(step);
      if (line > 0 && matcher.FitsWhollyAt(line)) return Whole(function, line);
    }
    if (expected < 1 || expected > code_.line_count()) return {};
    FunctionPlace edited = matcher.FollowFrom(static_cast<std::uint32_t>(expected));
    return edited.edited_lines.size() > 1 ? edited : FunctionPlace();
  }

  const CodeText code_;
  std::unordered_map<std::string_view, std::vector<std::uint32_t>> mentions_;  // The lines that have each name.
  std::map<std::uint32_t, std::int64_t> shifts_ = {{0, 0}};  // How far the compiled lines from each on have moved.
};

}  // namespace

std::optional<std::uint32_t> FunctionPlace::LineAt(std::uint32_t line_offset) const {
  if (kind == Kind::kInPlace || kind == Kind::kMoved) return line + line_offset;
  const auto found = edited_lines.find(line_offset);
  return found == edited_lines.end() ? std::nullopt : std::optional(found->second);
}

std::vector<FunctionPlace> PlaceFunctions(std::span<const CompiledFunction> functions, std::string_view text) {
  FunctionFinder finder(functions, text);
  std::vector<FunctionPlace> places;
  places.reserve(functions.size());
  for (const CompiledFunction& function : functions) places.push_back(finder.Find(function));
  return places;
}

bool AreInPlace(std::span<const FunctionSymbol* const> functions, std::string_view text) {
  std::vector<CompiledFunction> compiled;
  for (const FunctionSymbol* function : functions) {
    compiled.push_back({function->short_name, function->line().value_or(0), function->positions});
  }
  std::ranges::sort(compiled, {}, &CompiledFunction::line);
  return std::ranges::all_of(PlaceFunctions(compiled, text),
                             [](const FunctionPlace& place) { return place.kind == PlaceKind::kInPlace; });
}

}  // namespace memprofd
