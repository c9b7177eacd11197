#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace memprofd {

// Pairs the items of two sequences, keeping their order, so that the scores of the pairs have the largest sum. This is
// the usual dynamic programme for a weighted longest common subsequence.
class Alignment {
 public:
  // Time and memory follow the product of the two lengths, so callers keep it to this.
  static constexpr std::size_t kMaxCells = 1 << 20;

  // A score of zero forbids the pair.
  Alignment(std::size_t left_count, std::size_t right_count,
            const std::function<std::uint32_t(std::size_t left, std::size_t right)>& score);

  std::uint32_t ScoreOf(std::size_t left, std::size_t right) const { return scores_[Cell(left, right)]; }
  // Which of several best alignments to take, as where one "}" could pair with either of two.
  enum class Tie { kPairEarly, kPairLate };
  // The partner of each item on the left.
  std::vector<std::optional<std::size_t>> Partners(Tie tie = Tie::kPairEarly) const;

  // The items whose partner differs between equally good alignments.
  struct Ambiguities {
    std::vector<bool> left;
    std::vector<bool> right;
  };
  Ambiguities FindAmbiguities() const;

 private:
  std::size_t Cell(std::size_t left, std::size_t right) const { return left * (right_count_ + 1) + right; }

  const std::size_t left_count_;
  const std::size_t right_count_;
  std::vector<std::uint32_t> scores_;
  std::vector<std::uint32_t> best_from_;  // The most that the items from here on can score.
};

}  // namespace memprofd
