#include "core/base/large_vector.h"

#include <gmock/gmock.h>

namespace memprofd {
namespace {

TEST(LargeVector, NewElementsAreZeroWhereOthersHaveBeen) {
  LargeVector<int> numbers(3, 7);
  numbers.clear();
  numbers.emplace_back();
  numbers.resize(3);
  EXPECT_THAT(numbers, testing::ElementsAre(0, 0, 0));
}

}  // namespace
}  // namespace memprofd
