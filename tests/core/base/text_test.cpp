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

TEST(Printable, SpellsOutControlCharacters) {
  EXPECT_EQ(Printable("a\nb\x1b[2J\x7f\xc2\x9b"), "a\\x0ab\\x1b[2J\\x7f\\xc2\\x9b");
}

TEST(Printable, SpellsOutBytesThatAreNoCharacter) {
  EXPECT_EQ(Printable("\x9b[2J\xe2\x9b \xff"), "\\x9b[2J\\xe2\\x9b \\xff");
}

TEST(Printable, LeavesOtherTextAlone) { EXPECT_EQ(Printable("größe © f<T>(x)"), "größe © f<T>(x)"); }

}  // namespace
}  // namespace memprofd
