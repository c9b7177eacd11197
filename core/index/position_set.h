#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "core/base/large_vector.h"
#include "core/format/stack_parts.h"

namespace memprofd {

// A set of stack positions, one bit each, that numbers its members in file order without sorting them.
class PositionSet {
 public:
  explicit PositionSet(std::uint64_t limit) : words_(limit / kWordBits + 1) {}

  // Whether it is new.
  bool Insert(StackPosition position) {
    std::uint32_t& bits = words_[WordOf(position)].bits;
    const bool is_new = (bits & BitOf(position)) == 0;
    bits |= BitOf(position);
    return is_new;
  }

  // The other has the same limit.
  void InsertAll(const PositionSet& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i].bits |= other.words_[i].bits;
  }

  // Ends the insertions and lists the members. There must be fewer than 2^32.
  LargeVector<StackPosition> Seal() {
    std::uint32_t count = 0;
    for (Word& word : words_) {
      word.members_before = count;
      count += std::popcount(word.bits);
    }
    LargeVector<StackPosition> members;
    members.reserve(count);
    for (std::uint64_t i = 0; i < words_.size(); ++i) {
      for (std::uint32_t bits = words_[i].bits; bits != 0; bits &= bits - 1) {
        members.push_back(StackPosition{i * kWordBits + std::countr_zero(bits)});
      }
    }
    return members;
  }

  void Prefetch(StackPosition position) const { PrefetchLine(&words_[WordOf(position)]); }

  // A member's index in what `Seal` returned.
  std::optional<std::uint32_t> RankOf(StackPosition position) const {
    const Word& word = words_[WordOf(position)];
    if ((word.bits & BitOf(position)) == 0) return std::nullopt;
    return word.members_before + std::popcount(word.bits & (BitOf(position) - 1));
  }

 private:
  static constexpr std::uint64_t kWordBits = 32;

  struct Word {
    std::uint32_t bits;
    std::uint32_t members_before;
  };

  static std::uint64_t WordOf(StackPosition position) { return static_cast<std::uint64_t>(position) / kWordBits; }
  static std::uint32_t BitOf(StackPosition position) { return 1U << static_cast<std::uint64_t>(position) % kWordBits; }

  LargeVector<Word> words_;
};

}  // namespace memprofd
