#include "core/base/renumbering.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace memprofd {
namespace {

TEST(Renumbering, FindsRepeatsWithinAndAcrossThreadsDespiteEqualHashes) {
  for (const std::size_t count : {0, 50, 60'000}) {
    std::mt19937_64 random(count);
    std::vector<std::uint64_t> items;
    std::vector<std::uint64_t> hashes;
    for (std::size_t i = 0; i < count; ++i) {
      const bool is_alike = i > 0 && random() % 20 == 0;
      items.push_back(is_alike ? items[random() % i] ^ random() % 2 : random());
      hashes.push_back(items.back() / 2);
    }
    const Renumbering found =
        NumberDistinct(hashes, [&](std::size_t a, std::size_t b) { return items[a] == items[b]; });
    std::map<std::uint64_t, std::size_t> numbers;
    for (std::uint32_t i = 0; i < count; ++i)
      ASSERT_EQ(found.Of(i), numbers.emplace(items[i], numbers.size()).first->second);
  }
}

}  // namespace
}  // namespace memprofd
