#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace memprofd {

// Pairs the items of two sequences, keeping their order, so that the scores of the pairs add up to the most.
class Alignment {
 public:
  // Time and memory follow the product of the two lengths, so callers keep it to this.
  static constexpr std::size_t kMaxCells = 1 << 20;

  // A score of zero forbids the pair.
  Alignment(std::size_t left_count, std::size_t right_count,
            const std::function<std::uint32_t(std::size_t left, std::size_t right)>& score);

  std::uint32_t ScoreOf(std::size_t left, std::size_t right) const { return scores_[Cell(left, right)]; }
  // For each item on the left, in one of the best alignments.
  std::vector<std::optional<std::size_t>> Partners() const;

  // The items that the best alignments do not all treat alike.
  struct Doubts {
    std::vector<bool> left;
    std::vector<bool> right;
  };
  Doubts FindDoubts() const;

 private:
  std::size_t Cell(std::size_t left, std::size_t right) const { return left * (right_count_ + 1) + right; }

  const std::size_t left_count_;
  const std::size_t right_count_;
  std::vector<std::uint32_t> scores_;
  std::vector<std::uint32_t> best_from_;  // The most that the items from here on can score.
};

}  // namespace memprofd
