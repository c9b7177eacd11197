#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <list>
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

// With libstdc++ 12, clang warns of a deprecated call within std::stable_sort.
template <typename T, typename KeyOf>
void StableSort(std::vector<T>& values, KeyOf key_of) {
  std::list<T> list(std::move_iterator(values.begin()), std::move_iterator(values.end()));
  list.sort([&](const T& a, const T& b) { return std::invoke(key_of, a) < std::invoke(key_of, b); });
  std::ranges::move(list, values.begin());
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
