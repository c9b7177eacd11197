#include "server/lsp/line_map.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "core/base/alignment.h"
#include "core/base/text.h"

namespace memprofd::lsp {
namespace {

// A span with more pairs of lines than this is first cut at lines that occur once on each side, as in patience diff.
constexpr std::size_t kMaxComparedPairs = 1 << 16;
constexpr int kMaxCuttingDepth = 8;

using LineSpan = std::span<const std::string_view>;

struct LinePair {
  std::size_t before = 0;
  std::size_t after = 0;
};

// What pairing two lines is worth; 0 forbids it. Braces and blank lines are everywhere, so they count for little.
unsigned Similarity(std::string_view a, std::string_view b) {
  constexpr std::size_t kTrivialLength = 3;
  constexpr unsigned kEqual = 100;
  const std::size_t shorter = std::min(a.size(), b.size());
  if (shorter <= kTrivialLength) return a == b ? kEqual / 10 : 0;
  if (a == b) return kEqual;
  const std::size_t head = std::ranges::mismatch(a, b).in1 - a.begin();
  const std::size_t tail = std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
  const std::size_t kept = std::min(shorter, head + tail);
  return kept <= kTrivialLength || 2 * kept < shorter ? 0 : 1 + kEqual / 2 * kept / std::max(a.size(), b.size());
}

// The longest run, in the order of both sides, of lines that each side has once.
std::vector<LinePair> FindAnchors(LineSpan before, LineSpan after) {
  struct Occurrences {
    std::size_t in_before = 0;
    std::size_t in_after = 0;
    std::size_t last_in_after = 0;
  };
  std::unordered_map<std::string_view, Occurrences> occurrences;
  for (const std::string_view line : before) ++occurrences[line].in_before;
  for (std::size_t i = 0; i < after.size(); ++i) {
    Occurrences& found = occurrences[after[i]];
    ++found.in_after;
    found.last_in_after = i;
  }
  std::vector<LinePair> ends;  // Of the best run of each length.
  std::vector<std::optional<LinePair>> previous(before.size());
  for (std::size_t i = 0; i < before.size(); ++i) {
    const Occurrences& found = occurrences[before[i]];
    if (found.in_before != 1 || found.in_after != 1) continue;
    const auto end = std::ranges::lower_bound(ends, found.last_in_after, {}, &LinePair::after);
    if (end != ends.begin()) previous[i] = end[-1];
    (end == ends.end() ? ends.emplace_back() : *end) = {i, found.last_in_after};
  }
  for (std::size_t i = ends.size(); i > 1; --i) ends[i - 2] = *previous[ends[i - 1].before];
  return ends;
}

class LineMapper {
 public:
  LineMapper(LineSpan before, LineSpan after) : before_(before), after_(after), map_(before.size()) {
    Align(before, after, 0);
  }

  LineMap TakeMap() { return std::move(map_); }

 private:
  // Both refer into the whole texts, so their addresses give their line numbers.
  void Pair(const std::string_view& before, const std::string_view& after) {
    map_[&before - before_.data()] = {static_cast<std::size_t>(&after - after_.data()), before != after};
  }

  void Align(LineSpan before, LineSpan after, int depth) {
    while (!before.empty() && !after.empty() && before.front() == after.front()) {
      Pair(before.front(), after.front());
      before = before.subspan(1);
      after = after.subspan(1);
    }
    while (!before.empty() && !after.empty() && before.back() == after.back()) {
      Pair(before.back(), after.back());
      before = before.first(before.size() - 1);
      after = after.first(after.size() - 1);
    }
    if (before.size() * after.size() <= kMaxComparedPairs) {
      AlignBest(before, after);
    } else if (depth < kMaxCuttingDepth) {
      AlignBetweenAnchors(before, after, depth + 1);
    }
  }

  void AlignBetweenAnchors(LineSpan before, LineSpan after, int depth) {
    const std::vector<LinePair> anchors = FindAnchors(before, after);
    if (anchors.empty()) return;
    LinePair start;
    for (const LinePair& anchor : anchors) {
      Align(before.first(anchor.before).subspan(start.before), after.first(anchor.after).subspan(start.after), depth);
      Pair(before[anchor.before], after[anchor.after]);
      start = {anchor.before + 1, anchor.after + 1};
    }
    Align(before.subspan(start.before), after.subspan(start.after), depth);
  }

  void AlignBest(LineSpan before, LineSpan after) {
    const auto score = [&](std::size_t i, std::size_t j) { return Similarity(before[i], after[j]); };
    const auto partners = Alignment(before.size(), after.size(), score).Partners(Alignment::Tie::kPairLate);
    for (std::size_t i = 0; i < before.size(); ++i) {
      if (partners[i]) Pair(before[i], after[*partners[i]]);
    }
  }

  const LineSpan before_;
  const LineSpan after_;
  LineMap map_;
};

}  // namespace

LineMap MapLines(Lines before, Lines after) {
  std::ranges::transform(before, before.begin(), Trimmed);
  std::ranges::transform(after, after.begin(), Trimmed);
  return LineMapper(before, after).TakeMap();
}

}  // namespace memprofd::lsp
