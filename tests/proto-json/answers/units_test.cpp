#include "proto-json/answers/units.h"

#include <gmock/gmock.h>

namespace memprofd {
namespace {

TEST(Units, BytesTakeTheNextUnitBeforeTheyRoundUpToIt) {
  EXPECT_EQ(HumanBytes(1023), "1023 B");
  EXPECT_EQ(HumanBytes(1024), "1.0 KiB");
  EXPECT_EQ(HumanBytes((1 << 20) - 100), "1023.9 KiB");
  EXPECT_EQ(HumanBytes((1 << 20) - 1), "1.0 MiB");
  EXPECT_EQ(HumanBytes(UINT64_MAX), "16.0 EiB");
}

TEST(Units, CountsAreGroupedInThrees) {
  EXPECT_EQ(HumanCount(999), "999");
  EXPECT_EQ(HumanCount(1'002'030), "1,002,030");
  EXPECT_EQ(HumanCount(UINT64_MAX), "18,446,744,073,709,551,615");
}

TEST(Units, NoneAndAllAreExact) {
  EXPECT_EQ(HumanShare(0, 0), "0%");
  EXPECT_EQ(HumanShare(1, 200), "<1%");
  EXPECT_EQ(HumanShare(2, 3), "67%");
  EXPECT_EQ(HumanShare(UINT64_MAX - 1, UINT64_MAX), "99%");
  EXPECT_EQ(HumanShare(5, 5), "100%");
}

}  // namespace
}  // namespace memprofd
