#include "core/source/function_places.h"

#include <gmock/gmock.h>

#include "core/source/code_text.h"

namespace memprofd {
namespace {

using FoundAs = FunctionPlace::Kind;

TEST(CodeText, HasNoTokensInCommentsOrLiterals) {
  const CodeText code("a /* b\r\n c */ d // e\r\"f \\\" g\" h 1'0 i\nR\"x(j)\" {\n)x\" kk");
  std::string tokens;
  for (std::uint32_t line = 1; line <= code.line_count(); ++line) {
    for (std::uint32_t column = 0; column < 20; ++column) {
      if (code.StartsToken(line, column)) tokens += code.Line(line)[column - 1];
    }
  }
  EXPECT_EQ(tokens, "ad\"h1'0iR\"k");
}

TEST(CodeText, TheWordBeforeAQuoteDoesNotHideTheCodeAfterIt) {
  for (const std::string start :
       {R"x(f("%" PRIuPTR" ("))x", "f(u8'x')", "case'x':", "f(0xab'cd'ef)", "f(u8R\"(\")\")"}) {
    EXPECT_TRUE(CodeText(start + " g();").StartsToken(1, static_cast<std::uint32_t>(start.size() + 2))) << start;
  }
}

TEST(CodeText, FindsTheEndOfADefinition) {
  const CodeText code("A::A(B b = {})\n: c{1},\n d{2} {\n f('}');\n}\nvoid G();\n");
  EXPECT_EQ(code.StatementAt(1).last_line, 5U);
  EXPECT_FALSE(code.StatementAt(6).has_body);
}

TEST(FunctionPlaces, TellsOverloadsApartByTheirColumns) {
  const std::vector<Position> first = {{1, 3}, {1, 10}, {2, 1}};
  const std::vector<Position> second = {{1, 3}, {1, 7}, {1, 13}, {2, 1}};
  const std::vector<CompiledFunction> functions = {{"F", 1, first}, {"F", 4, second}};
  const auto places = PlaceFunctions(functions, "void F(int) {\n  a = other(1);\n}\nvoid F() {\n  return g();\n}\n");
  EXPECT_THAT(places, testing::Each(testing::Field(&FunctionPlace::kind, FoundAs::kMoved)));
  EXPECT_EQ(places[0].LineAt(1), 5U);
  EXPECT_EQ(places[1].LineAt(1), 2U);
}

TEST(FunctionPlaces, MovesALambdaWithTheLinesAroundIt) {
  const std::vector<Position> outer = {{1, 3}, {4, 1}};
  const std::vector<Position> lambda = {{1, 5}, {2, 3}};
  const std::vector<CompiledFunction> functions = {{"F", 1, outer}, {"F::$_0::operator()", 2, lambda}};
  const auto places = PlaceFunctions(functions, "\n\nvoid F() {\n  Run([] {\n    new int;\n  });\n}\n");
  EXPECT_EQ(places[1].LineAt(1), 5U);
}

TEST(FunctionPlaces, AllowsForCodeFromOtherFiles) {
  const std::vector<Position> positions = {{1, 30}, {90, 7}, {UINT32_MAX, 5}};
  const std::vector<CompiledFunction> functions = {{"A::A", 1, positions}};
  for (const char* text : {"A::A() = default;\n", "A::A() {}\n", "A::A() {\n#include \"a.inc\"\n}\n"}) {
    EXPECT_EQ(PlaceFunctions(functions, text)[0].kind, FoundAs::kInPlace) << text;
  }
}

TEST(FunctionPlaces, StaysWithinAnyPartOfAText) {
  const std::string text = "void F() {\n  g(R\"(a)\", '\\'', \"\\\\\"); /* } */\n  h();\n}\n";
  const std::vector<Position> positions = {{1, 3}, {2, 3}, {3, 1}, {INT32_MAX, UINT32_MAX}};
  const std::vector<CompiledFunction> functions = {{"F", 1, positions}, {"operator()", UINT32_MAX, positions}};
  for (std::size_t start = 0; start <= text.size(); ++start) {
    for (std::size_t length = 0; start + length <= text.size(); ++length) {
      for (const FunctionPlace& place : PlaceFunctions(functions, text.substr(start, length))) {
        EXPECT_LE(place.line, 5U);
      }
    }
  }
}

}  // namespace
}  // namespace memprofd
