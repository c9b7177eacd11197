#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <random>
#include <type_traits>

namespace memprofd {

// Random for each process. Keys come from files, so a fixed hash could be made to collide.
inline std::uint64_t HashSeed() {
  static const std::uint64_t seed = std::uint64_t{std::random_device()()} << 32 | std::random_device()();
  return seed;
}

// Folds one more value into a hash.
inline std::uint64_t Mix(std::uint64_t hash, std::uint64_t value) {
  const __uint128_t product = static_cast<__uint128_t>(hash ^ value) * 0x9e3779b97f4a7c15ULL;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

struct SeededHash {
  using is_avalanching = void;

  template <typename Key>
  std::size_t operator()(const Key& key) const {
    if constexpr (std::is_class_v<Key>) {
      return Mix(seed, hash_value(key));
    } else if constexpr (std::is_pointer_v<Key>) {
      return Mix(seed, reinterpret_cast<std::uintptr_t>(key));
    } else {
      return Mix(seed, static_cast<std::uint64_t>(key));
    }
  }

  std::uint64_t seed = HashSeed();
};

// For integer, enum and pointer keys, and those with a `hash_value`. Their order differs from run to run.
template <typename Key, typename Value>
using HashMap = boost::unordered_flat_map<Key, Value, SeededHash>;
template <typename Key>
using HashSet = boost::unordered_flat_set<Key, SeededHash>;

}  // namespace memprofd
