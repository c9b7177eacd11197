#include "server/lsp/framing.h"

#include <gmock/gmock.h>

#include <vector>

#include "server/lsp/json_access.h"

namespace memprofd::lsp {
namespace {

using testing::ElementsAre;

// A problem stands as "!".
std::vector<std::string> BodiesOf(std::string_view stream, std::size_t piece_bytes) {
  MessageReader reader;
  std::vector<std::string> bodies;
  for (std::size_t at = 0; at < stream.size(); at += piece_bytes) {
    reader.Append(stream.substr(at, piece_bytes));
    while (const std::optional<Incoming> next = reader.Next())
      bodies.push_back(next->problem.empty() ? next->body : "!");
  }
  return bodies;
}

TEST(MessageReader, DoesNotDependOnHowBytesArrive) {
  const std::string stream =
      WithHeader("a\r\n\r\nb") + "\r\ncontent-length:2\nContent-Type: x\n\né" + "X: 1\r\n\r\n" + WithHeader("");
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    EXPECT_THAT(BodiesOf(stream, piece), ElementsAre("a\r\n\r\nb", "é", "!", "")) << piece;
  }
}

TEST(MessageReader, GoesOnAfterBadLengths) {
  for (const std::string length : {"-1", "1x", "", "99999999999999999999999"}) {
    EXPECT_THAT(BodiesOf("Content-Length: " + length + "\r\n\r\n{}" + WithHeader("ok"), 7), ElementsAre("!", "ok"));
  }
}

TEST(MessageReader, RefusesAnEndlessHeaderOnce) {
  EXPECT_THAT(BodiesOf(std::string(5 * kMaxHeaderBytes, '\xFF') + WithHeader("ok"), 1000), ElementsAre("!", "ok"));
}

TEST(MessageReader, SkipsABodyPastTheLimit) {
  std::string body(kMaxMessageBytes, 'x');
  EXPECT_EQ(BodiesOf(WithHeader(body), 1 << 20).at(0).size(), kMaxMessageBytes);
  body += WithHeader("inside");
  EXPECT_THAT(BodiesOf(WithHeader(body) + WithHeader("ok"), 1 << 20), ElementsAre("!", "ok"));
}

TEST(JsonLimit, CountsValuesOutsideStrings) {
  const std::string most(kMaxJsonValues, '[');
  EXPECT_TRUE(IsWithinJsonLimit(most + R"("\",[{")"));
  for (const char* more : {"{", ",", "\n", R"("\\",)"}) EXPECT_FALSE(IsWithinJsonLimit(most + more)) << more;
}

}  // namespace
}  // namespace memprofd::lsp
