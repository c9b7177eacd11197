#include "proto-json/request/target.h"

#include <gmock/gmock.h>

#include <numeric>

#include "tests/support/errors.h"

namespace memprofd {
namespace {

auto IsBadRequest(const std::string& words) { return FailsWith(ErrorCode::kBadRequest, words); }

TEST(Target, DecodesEscapesAndTakesUnescapedCharacters) {
  const Target target("/record/operator+%20%3f<a>?q=a+b%2B=c?&&flag&%66ocus=^(x|y)$");
  EXPECT_EQ(target.path(), "/record/operator+ ?<a>");
  EXPECT_EQ(target.Text("q"), "a b+=c?");
  EXPECT_EQ(target.Text("focus"), "^(x|y)$");
  EXPECT_TRUE(target.Flag("flag"));
  EXPECT_FALSE(target.Flag("absent"));
  EXPECT_THAT([&] { target.Flag("q"); }, IsBadRequest("true, false"));
  const Parameter accepted[] = {{"q"}, {"flags"}, {"focus"}};
  EXPECT_THAT([&] { target.RequireOnly(accepted); }, IsBadRequest("'flag'; this route takes q, flags, focus"));
}

TEST(Target, RefusesBadEscapesAndRepeatedOrEndlessParameters) {
  for (const char* text : {"/%", "/%4", "/%4g", "/?a=%-1", "/?%+1"}) {
    EXPECT_THAT([&] { Target{text}; }, IsBadRequest("%25")) << text;
  }
  EXPECT_THAT([] { Target{"/?a=1&%61=1"}; }, IsBadRequest("'a' is given twice"));
  std::string many = "/?";
  for (int i = 0; i < 64; ++i) many += std::to_string(i) + '&';
  EXPECT_TRUE(Target(many).Flag("63"));
  EXPECT_THAT([&] { Target{many + "more"}; }, IsBadRequest("more than 64"));
}

TEST(Target, TakesOnlyWholeNumbersInRange) {
  EXPECT_EQ(Target("/?n=1").Integer("n", 1, 9), 1);
  EXPECT_EQ(Target("/?n=9").Integer("n", 1, 9), 9);
  for (const std::string text : {"0", "10", "", "-1", "1.0", "1x", "18446744073709551617"}) {
    EXPECT_THAT([&] { Target("/?n=" + text).Integer("n", 1, 9); }, IsBadRequest("from 1 to 9")) << text;
  }
  EXPECT_EQ(Target("/?n=2.5e1").Number("n"), 25);
  for (const std::string text : {"", "-1", "nan", "inf", "1e31", "5s"}) {
    EXPECT_THAT([&] { Target("/?n=" + text).Number("n"); }, IsBadRequest("without a unit")) << text;
  }
}

TEST(Target, ALinkKeepsEveryByte) {
  std::string bytes(256, '\0');
  std::iota(bytes.begin(), bytes.end(), std::uint8_t{0});
  const Target first("/" + PercentEncode(bytes) + "?offset=1&kept=" + PercentEncode(bytes));
  const Target next(first.With({{"offset", "2"}, {"added", bytes}}));
  EXPECT_EQ(next.path(), "/" + bytes);
  EXPECT_THAT((std::array{next.Text("kept"), next.Text("added"), next.Text("offset")}),
              testing::ElementsAre(bytes, bytes, "2"));
}

}  // namespace
}  // namespace memprofd
