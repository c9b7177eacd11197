#include "core/base/text.h"

#include <gtest/gtest.h>

#include <string>

namespace memprofd {
namespace {

TEST(Text, TrimmingKeepsInnerSpace) {
  EXPECT_EQ(Trimmed(" \ta b\r\n"), "a b");
  EXPECT_EQ(Trimmed(" \n"), "");
}

TEST(Text, ASwapIsOneEdit) {
  EXPECT_EQ(EditDistance("prot", "port"), 1U);
  EXPECT_EQ(EditDistance("kitten", "sitting"), 3U);
  EXPECT_EQ(EditDistance("", "abc"), 3U);
  EXPECT_EQ(EditDistance("abc", ""), 3U);
}

TEST(Text, EditsAreCountedUpToTheLimit) {
  EXPECT_EQ(EditDistance("kitten", "sitting", 3), 3U);
  EXPECT_GT(EditDistance("kitten", "sitting", 2), 2U);
  const std::string longest(kMaxComparedChars, 'a');
  EXPECT_EQ(EditDistance(longest + "a", longest, 1), 1U);
  EXPECT_GT(EditDistance(longest, longest + "a", 1), 1U);
}

}  // namespace
}  // namespace memprofd
