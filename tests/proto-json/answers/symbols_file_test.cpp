#include "proto-json/answers/symbols_file.h"

#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace memprofd {
namespace {

using testing::ElementsAre;

// Released files stay readable, so this fixture never changes.
std::string VersionOneSymbols() { return ReadFile("tests/fixtures/symbols/version-1.symbols.json"); }

std::string SymbolsFileWith(std::string_view entry) {
  return fmt::format(R"({{"format":"memprofd-symbols","version":1,"functions":[{}]}})", entry);
}

auto ParsingSymbols(std::string json) {
  return [json = std::move(json)] { ParseSymbolsFile(json); };
}

TEST(SymbolsFile, VersionOneIsReadAndWrittenAsEver) {
  const SymbolTable symbols = ParseSymbolsFile(VersionOneSymbols());
  EXPECT_THAT(symbols.Find(Guid{1})->definitions, ElementsAre(Definition{"a.cpp", 3}, Definition{"b.cpp", 7}));
  EXPECT_EQ(symbols.Find(Guid{1})->short_name, "dup");
  EXPECT_THAT(symbols.Find(GuidOf("main"))->positions, ElementsAre(Position{1, 3}, Position{UINT32_MAX, 5}));
  EXPECT_EQ(SymbolsFileJson(symbols), VersionOneSymbols());
  EXPECT_TRUE(ParseSymbolsFile(SymbolsFileJson(SymbolTable({}))).functions().empty());
}

TEST(SymbolsFile, ASymbolIsEnoughAndUnknownMembersAreIgnored) {
  const SymbolTable symbols = ParseSymbolsFile(
      R"({"functions":[{"symbol":"_ZN1a1fEi","later":{"x":[1]}}],"later":[{}],"version":1,"format":"memprofd-symbols"})");
  ASSERT_EQ(symbols.functions().size(), 1);
  EXPECT_EQ(symbols.Find(GuidOf("_ZN1a1fEi"))->name, "a::f(int)");
  EXPECT_EQ(symbols.Find(GuidOf("_ZN1a1fEi"))->short_name, "a::f");
}

TEST(SymbolsFile, AnyBytesInNamesComeBackAsTheTableHadThem) {
  const std::string odd = "\"q\\\n\x01 \xc3\xa9 \xff\xed\xa0\x80\xe2\x82";
  const SymbolTable table({{GuidOf(odd), odd, odd, odd, {{odd, 1}}}});
  const SymbolTable again = ParseSymbolsFile(SymbolsFileJson(table));
  const FunctionSymbol& function = *again.Find(GuidOf(odd));
  EXPECT_THAT(function.name, testing::StartsWith("\"q\\\n\x01 \xc3\xa9 \xef\xbf\xbd"));
  EXPECT_EQ(function.name, table.functions()[0].name);
  EXPECT_EQ(function.symbol, table.functions()[0].symbol);
  EXPECT_EQ(function.definitions, table.functions()[0].definitions);
}

TEST(SymbolsFile, KeepsCallsAndThatItIsIncomplete) {
  FunctionSymbol function{GuidOf("f"), "f", "f", "f"};
  function.calls = {{{1, 3}, Guid{7}, CallKind::kInlined}, {{2, 3}, Guid{}, CallKind::kIndirect}};
  const SymbolTable again = ParseSymbolsFile(SymbolsFileJson(SymbolTable({function}, {}, true)));
  EXPECT_EQ(again.functions()[0].calls, function.calls);
  EXPECT_TRUE(again.is_incomplete());
  EXPECT_EQ(ParseSymbolsFile(SymbolsFileWith(R"({"symbol":"f","calls":[[2,3,"later",{}]]})")).functions()[0].calls[0],
            function.calls[1]);
}

TEST(SymbolsFile, SaysWhatOtherFilesAre) {
  EXPECT_THAT(ParsingSymbols(R"({"functions":[7],"format":"memprofd-symbols","version":2})"),
              FailsWith(ErrorCode::kUnsupported, "has version 2"));
  for (const char* json : {"{}", "[]", "7", R"({"format":7})"}) {
    EXPECT_THAT(ParsingSymbols(json), FailsWith(ErrorCode::kUnsupported, "not a symbols file"));
  }
  EXPECT_THAT(ParsingSymbols("\177ELF"), FailsWith(ErrorCode::kUnsupported, "--binary"));
  EXPECT_THAT(ParsingSymbols(ReadFixture("tiny-llvm22-v4")), FailsWith(ErrorCode::kUnsupported, "is a profile"));
}

TEST(SymbolsFile, NamesTheDamagedMember) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"7", "\"symbol\" of function 0"},
      {R"({"symbol":"f"},{"symbol":3})", "\"symbol\" of function 1"},
      {R"({"symbol":"f","guid":"12"})", "guid"},
      {R"({"symbol":"f","guid":"0x10000000000000000"})", "guid"},
      {R"({"symbol":"f","definitions":{}})", "definitions"},
      {R"({"symbol":"f","definitions":[[]]})", "definitions"},
      {R"({"symbol":"f","definitions":[{"line":-1}]})", "line"},
      {R"({"symbol":"f","positions":[1]})", "positions"},
      {R"({"symbol":"f","positions":[1,4294967296]})", "positions"},
      {R"({"symbol":"f","calls":[[1,2]]})", "calls"},
      {R"({"symbol":"f","calls":[[1,2,"direct"]]})", "calls"},
      {"1e999", "too large"},
      {std::string(100'000, '['), "nests"},
  };
  for (const auto& [entry, words] : cases) {
    EXPECT_THAT(ParsingSymbols(SymbolsFileWith(entry)), FailsWith(ErrorCode::kCorrupt, words));
  }
  EXPECT_THAT(ParsingSymbols(R"({"format":"memprofd-symbols","version":1})"), FailsWith(ErrorCode::kCorrupt, "lacks"));
}

TEST(SymbolsFile, EveryCutIsRefusedAndNoChangedByteEscapesAsAnotherException) {
  const std::string json = VersionOneSymbols();
  for (std::size_t at = 0; at + 1 < json.size(); ++at) {
    EXPECT_THAT(ParsingSymbols(json.substr(0, at)), FailsWith(ErrorCode::kCorrupt, "cut short"));
    for (const char replacement : {'"', '[', '}', '9', '\xff'}) {
      std::string damaged = json;
      damaged[at] = replacement;
      try {
        EXPECT_EQ(ParseSymbolsFile(damaged).functions().size(), 2);
      } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::HasSubstr("symbols file"));
      }
    }
  }
}

}  // namespace
}  // namespace memprofd
