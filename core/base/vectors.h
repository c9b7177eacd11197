#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <span>
#include <utility>
#include <vector>

namespace memprofd {

template <typename T>
void SortDistinct(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// Keeps the first of equal values, in their order.
template <typename T>
void RemoveRepeats(std::vector<T>& values) {
  std::set<T> seen;
  std::vector<T> firsts;
  for (T& value : values) {
    if (seen.insert(value).second) firsts.push_back(std::move(value));
  }
  values = std::move(firsts);
}

// The first `count` elements of a buffer that only ever grows.
template <typename T>
std::span<T> ScratchSpan(std::vector<T>& buffer, std::size_t count) {
  if (buffer.size() < count) buffer.resize(count);
  return {buffer.data(), count};
}

}  // namespace memprofd
