#include "core/base/alignment.h"

#include <algorithm>

namespace memprofd {

Alignment::Alignment(std::size_t left_count, std::size_t right_count,
                     const std::function<std::uint32_t(std::size_t left, std::size_t right)>& score)
    : left_count_(left_count),
      right_count_(right_count),
      scores_(Cell(left_count, right_count) + 1),
      best_from_(scores_.size()) {
  for (std::size_t i = left_count; i-- > 0;) {
    for (std::size_t j = right_count; j-- > 0;) {
      const std::uint32_t own = scores_[Cell(i, j)] = score(i, j);
      best_from_[Cell(i, j)] =
          std::max({best_from_[Cell(i + 1, j)], best_from_[Cell(i, j + 1)], own + best_from_[Cell(i + 1, j + 1)]});
    }
  }
}

std::vector<std::optional<std::size_t>> Alignment::Partners(Tie tie) const {
  std::vector<std::optional<std::size_t>> partners(left_count_);
  for (std::size_t i = 0, j = 0; i < left_count_ && j < right_count_;) {
    const std::uint32_t best = best_from_[Cell(i, j)];
    const bool can_pair = ScoreOf(i, j) > 0 && best == ScoreOf(i, j) + best_from_[Cell(i + 1, j + 1)];
    const bool can_skip = best == best_from_[Cell(i + 1, j)] || best == best_from_[Cell(i, j + 1)];
    if (can_pair && (tie == Tie::kPairEarly || !can_skip)) {
      partners[i++] = j++;
    } else {
      ++(best == best_from_[Cell(i + 1, j)] ? i : j);
    }
  }
  return partners;
}

// Follows every best path through the table, and counts what may become of each item.
Alignment::Ambiguities Alignment::FindAmbiguities() const {
  struct Choices {
    std::uint32_t partners = 0;
    bool may_stay_alone = false;
  };
  std::vector<Choices> left(left_count_);
  std::vector<Choices> right(right_count_);
  std::vector<bool> is_reached(scores_.size());
  is_reached[0] = true;
  for (std::size_t i = 0; i <= left_count_; ++i) {
    for (std::size_t j = 0; j <= right_count_; ++j) {
      if (!is_reached[Cell(i, j)]) continue;
      const auto leads_to = [&](std::size_t cell, std::uint32_t gain) {
        const bool is_best = best_from_[Cell(i, j)] == gain + best_from_[cell];
        if (is_best) is_reached[cell] = true;
        return is_best;
      };
      if (i < left_count_ && leads_to(Cell(i + 1, j), 0)) left[i].may_stay_alone = true;
      if (j < right_count_ && leads_to(Cell(i, j + 1), 0)) right[j].may_stay_alone = true;
      if (ScoreOf(i, j) > 0 && leads_to(Cell(i + 1, j + 1), ScoreOf(i, j))) {
        ++left[i].partners;
        ++right[j].partners;
      }
    }
  }
  const auto is_ambiguous = [](const Choices& choices) {
    return choices.partners + (choices.may_stay_alone ? 1 : 0) > 1;
  };
  Ambiguities ambiguous;
  for (const Choices& choices : left) ambiguous.left.push_back(is_ambiguous(choices));
  for (const Choices& choices : right) ambiguous.right.push_back(is_ambiguous(choices));
  return ambiguous;
}

}  // namespace memprofd
