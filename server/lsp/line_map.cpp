#include "server/lsp/line_map.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "core/base/text.h"

namespace memprofd::lsp {
namespace {

// A stretch with more pairs of lines than this is first cut at lines that occur once on each side.
constexpr std::size_t kMaxComparedPairs = 1 << 16;
constexpr int kMaxCuttingDepth = 8;

using Stretch = std::span<const std::string_view>;

struct LinePair {
  std::size_t before = 0;
  std::size_t after = 0;
};

// What pairing two lines is worth; 0 forbids it. Braces and blank lines are everywhere, so they count for little.
unsigned Likeness(std::string_view a, std::string_view b) {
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
std::vector<LinePair> Landmarks(Stretch before, Stretch after) {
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

class Aligner {
 public:
  Aligner(Stretch before, Stretch after) : before_(before), after_(after), map_(before.size()) {
    Align(before, after, 0);
  }

  LineMap TakeMap() { return std::move(map_); }

 private:
  // Both are elements of the whole texts.
  void Pair(const std::string_view& before, const std::string_view& after) {
    map_[&before - before_.data()] = {static_cast<std::size_t>(&after - after_.data()), before != after};
  }

  void Align(Stretch before, Stretch after, int depth) {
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
      AlignBetweenLandmarks(before, after, depth + 1);
    }
  }

  void AlignBetweenLandmarks(Stretch before, Stretch after, int depth) {
    const std::vector<LinePair> landmarks = Landmarks(before, after);
    if (landmarks.empty()) return;
    LinePair start;
    for (const LinePair& mark : landmarks) {
      Align(before.first(mark.before).subspan(start.before), after.first(mark.after).subspan(start.after), depth);
      Pair(before[mark.before], after[mark.after]);
      start = {mark.before + 1, mark.after + 1};
    }
    Align(before.subspan(start.before), after.subspan(start.after), depth);
  }

  // The pairing in order whose likenesses have the greatest sum.
  void AlignBest(Stretch before, Stretch after) {
    std::vector<unsigned> table((before.size() + 1) * (after.size() + 1));
    const auto best_from = [&](std::size_t i, std::size_t j) -> unsigned& { return table[i * (after.size() + 1) + j]; };
    for (std::size_t i = before.size(); i-- > 0;) {
      for (std::size_t j = after.size(); j-- > 0;) {
        const unsigned paired = Likeness(before[i], after[j]) + best_from(i + 1, j + 1);
        best_from(i, j) = std::max({paired, best_from(i + 1, j), best_from(i, j + 1)});
      }
    }
    for (std::size_t i = 0, j = 0; best_from(i, j) != 0;) {
      if (best_from(i, j) == best_from(i + 1, j)) {
        ++i;
      } else if (best_from(i, j) == best_from(i, j + 1)) {
        ++j;
      } else {
        Pair(before[i++], after[j++]);
      }
    }
  }

  const Stretch before_;
  const Stretch after_;
  LineMap map_;
};

}  // namespace

LineMap MapLines(Lines before, Lines after) {
  std::ranges::transform(before, before.begin(), Trimmed);
  std::ranges::transform(after, after.begin(), Trimmed);
  return Aligner(before, after).TakeMap();
}

}  // namespace memprofd::lsp
