#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "core/base/large_vector.h"

namespace memprofd {

// Numbers a list's different items in order of first appearance.
struct Renumbering {
  LargeVector<std::uint32_t> numbers;  // For each item. Empty when all differ, and so keep their index.

  std::uint32_t Of(std::uint32_t index) const { return numbers.empty() ? index : numbers[index]; }

  // Leaves one element for each number in a list that had one for each item.
  template <typename T>
  void DropRepeats(LargeVector<T>& items) const {
    if (numbers.empty()) return;
    std::size_t kept = 0;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      if (numbers[i] == kept) items[kept++] = items[i];
    }
    items.resize(kept);
    items.shrink_to_fit();
  }
};

// Takes a hash of each item, and compares items by index only where those agree. It is made for lists in which
// repeats are rare, as they are among the frames and stacks that LLVM writes.
Renumbering NumberDistinct(std::span<const std::uint64_t> hashes,
                           const std::function<bool(std::size_t, std::size_t)>& are_equal);

}  // namespace memprofd
