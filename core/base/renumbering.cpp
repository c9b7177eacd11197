#include "core/base/renumbering.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/hash.h"
#include "core/base/parallel.h"

namespace memprofd {
namespace {

// The items whose hash may occur twice. Two bits for each slot fit in the processor's cache, where a hash table
// of all items would not, and rule out all but a few percent.
std::vector<std::uint32_t> PossibleRepeats(std::span<const std::uint64_t> hashes) {
  constexpr std::size_t kSlotsPerItem = 16;
  constexpr std::size_t kSlotsPerWord = 32;
  const std::size_t mask = std::bit_ceil(hashes.size() * kSlotsPerItem + kSlotsPerWord) - 1;
  constexpr std::uint64_t kSeenBits = 0x5555'5555'5555'5555;  // The bit above each says "twice".
  const auto word_of = [mask](std::uint64_t hash) { return (hash & mask) / kSlotsPerWord; };
  const auto seen_bit = [](std::uint64_t hash) { return 1ULL << hash % kSlotsPerWord * 2; };
  const std::size_t parts = std::min<std::size_t>(PartsFor(hashes.size()), 2);
  std::vector<LargeVector<std::uint64_t>> slots(parts);
  RunInParts(hashes.size(), parts, [&](std::size_t part, std::size_t begin, std::size_t end) {
    std::uint64_t* const words = (slots[part] = LargeVector<std::uint64_t>(mask / kSlotsPerWord + 1)).data();
    for (const std::uint64_t hash : hashes.subspan(begin, end - begin)) {
      words[word_of(hash)] |= (words[word_of(hash)] & seen_bit(hash)) << 1 | seen_bit(hash);
    }
  });
  LargeVector<std::uint64_t>& all = slots.front();
  for (const LargeVector<std::uint64_t>& other : std::span(slots).subspan(1)) {
    for (std::size_t i = 0; i < all.size(); ++i) all[i] |= other[i] | (all[i] & other[i] & kSeenBits) << 1;
  }
  std::vector<LargeVector<std::uint32_t>> repeats(parts);
  RunInParts(hashes.size(), parts, [&](std::size_t part, std::size_t begin, std::size_t end) {
    LargeVector<std::uint32_t> found(end - begin + 1);
    std::size_t count = 0;
    for (std::size_t i = begin; i < end; ++i) {
      found[count] = static_cast<std::uint32_t>(i);
      count += (all[word_of(hashes[i])] & seen_bit(hashes[i]) << 1) != 0 ? 1 : 0;
    }
    found.resize(count);
    repeats[part] = std::move(found);
  });
  std::vector<std::uint32_t> joined;
  for (const LargeVector<std::uint32_t>& some : repeats) joined.insert(joined.end(), some.begin(), some.end());
  return joined;
}

}  // namespace

Renumbering NumberDistinct(std::span<const std::uint64_t> hashes,
                           const std::function<bool(std::size_t, std::size_t)>& are_equal) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> repeats;  // An item, and the first that equals it.
  HashMap<std::uint64_t, std::uint32_t> first_by_hash;
  const std::vector<std::uint32_t> possible = PossibleRepeats(hashes);
  first_by_hash.reserve(possible.size());
  for (const std::uint32_t i : possible) {
    // If different items have one hash, the later one takes the next free key.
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
