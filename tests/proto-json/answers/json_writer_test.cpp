#include "proto-json/answers/json_writer.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>

namespace memprofd {
namespace {

// How many replacement characters stand for one bad sequence is up to the writer.
std::string WithoutRepeatedReplacements(std::string text) {
  const std::string twice = "\uFFFD\uFFFD";
  for (std::size_t at = text.find(twice); at != std::string::npos; at = text.find(twice)) text.erase(at, 3);
  return text;
}

TEST(JsonWriter, AnyBytesBecomeTheTextThatNlohmannMakesOfThem) {
  const std::vector<std::string> pieces = {"plain text",
                                           "\"",
                                           "\\",
                                           "\x7f",
                                           "é",
                                           "€",
                                           "\U0010FFFF",
                                           "\xed\xa0\x80",
                                           "\xc0\x80",
                                           "\xe0\x9f\xbf",
                                           "\xf4\x90\x80\x80",
                                           "\xf0\x9f",
                                           "\xe2\x82"};
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::string text;
    for (unsigned left = random() % 12; left > 0; --left) {
      text += random() % 2 == 0 ? pieces[random() % pieces.size()] : std::string(1, static_cast<char>(random()));
    }
    const std::string expected = nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    ASSERT_EQ(WithoutRepeatedReplacements(nlohmann::json::parse(JsonWriter().Value(text).view())),
              WithoutRepeatedReplacements(nlohmann::json::parse(expected)))
        << testing::PrintToString(text);
  }
}

TEST(JsonWriter, EscapesWhatYamlAndTerminalsDoNotTake) {
  EXPECT_EQ(JsonWriter()
                .Value("12345\x7f"
                       "78\xc2\x85\xc2\x9b\u00a0\u2028\uffff")
                .view(),
            R"("12345\u007f78\u0085\u009b)"
            "\u00a0"
            R"(\u2028\uffff")");
}

TEST(JsonWriter, WritesNumbersExactlyAndPlacesCommas) {
  JsonWriter json;
  json.BeginObject().Key("a").BeginArray().Value(UINT64_MAX).Value(INT64_MIN).Value(0.05F).Value(0.1).Raw("");
  json.Value(NAN).Value(-HUGE_VAL).BeginObject().EndObject().Value(true).EndArray().Text("b", "");
  json.Member("c", Guid{0x0123456789abcdef}).Member("d", std::optional(7)).EndObject();
  EXPECT_EQ(json.Finish(), R"({"a":[18446744073709551615,-9223372036854775808,0.05,0.1,null,null,{},true],"b":null,)"
                           R"("c":"0x0123456789abcdef","d":7})"
                           "\n");
}

}  // namespace
}  // namespace memprofd
