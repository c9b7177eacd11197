#include "server/cli/logging.h"

#include <gtest/gtest.h>

namespace memprofd {
namespace {

TEST(Printable, SpellsOutControlCharacters) {
  EXPECT_EQ(Printable("a\nb\x1b[2J\x7f\xc2\x9b"), "a\\x0ab\\x1b[2J\\x7f\\xc2\\x9b");
}

TEST(Printable, SpellsOutBytesThatAreNoCharacter) {
  EXPECT_EQ(Printable("\x9b[2J\xe2\x9b \xff"), "\\x9b[2J\\xe2\\x9b \\xff");
}

TEST(Printable, LeavesOtherTextAlone) { EXPECT_EQ(Printable("größe © f<T>(x)"), "größe © f<T>(x)"); }

}  // namespace
}  // namespace memprofd
