#include "core/base/renumbering.h"

#include <bit>
#include <utility>

#include "core/base/hash.h"

namespace memprofd {
namespace {

// The items whose hash may occur twice. Two bits for each slot fit in the processor's cache, where a hash table
// of all items would not, and rule out all but a few percent.
std::vector<std::uint32_t> PossibleRepeats(std::span<const std::uint64_t> hashes) {
  constexpr std::size_t kSlotsPerItem = 16;
  constexpr std::size_t kSlotsPerWord = 32;
  const std::size_t mask = std::bit_ceil(hashes.size() * kSlotsPerItem + kSlotsPerWord) - 1;
  LargeVector<std::uint64_t> slots(mask / kSlotsPerWord + 1);
  const auto word_of = [&](std::uint64_t hash) -> std::uint64_t& { return slots[(hash & mask) / kSlotsPerWord]; };
  const auto seen_bit = [](std::uint64_t hash) { return 1ULL << hash % kSlotsPerWord * 2; };
  for (const std::uint64_t hash : hashes) word_of(hash) |= (word_of(hash) & seen_bit(hash)) << 1 | seen_bit(hash);
  std::vector<std::uint32_t> repeats;
  for (std::uint32_t i = 0; i < hashes.size(); ++i) {
    if ((word_of(hashes[i]) & seen_bit(hashes[i]) << 1) != 0) repeats.push_back(i);
  }
  return repeats;
}

}  // namespace

Renumbering NumberDistinct(std::span<const std::uint64_t> hashes,
                           const std::function<bool(std::size_t, std::size_t)>& are_equal) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> repeats;  // An item, and the first that equals it.
  HashMap<std::uint64_t, std::uint32_t> first_by_hash;
  for (const std::uint32_t i : PossibleRepeats(hashes)) {
    // Different items with one hash take the keys after it.
    for (std::uint64_t key = hashes[i];; ++key) {
      const auto [first, is_new] = first_by_hash.try_emplace(key, i);
      if (is_new) break;
      if (are_equal(i, first->second)) {
        repeats.emplace_back(i, first->second);
        break;
      }
    }
  }
  if (repeats.empty()) return {};

  Renumbering result{LargeVector<std::uint32_t>(hashes.size())};
  auto repeat = repeats.begin();
  for (std::uint32_t i = 0, next = 0; i < hashes.size(); ++i) {
    const bool is_repeat = repeat != repeats.end() && repeat->first == i;
    result.numbers[i] = is_repeat ? result.numbers[repeat++->second] : next++;
  }
  return result;
}

}  // namespace memprofd
