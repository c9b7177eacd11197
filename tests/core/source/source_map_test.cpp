#include "core/source/source_map.h"

#include "tests/core/symbols/tables.h"
#include "tests/support/errors.h"

namespace memprofd {
namespace {

std::string MappedPath(const std::string& file, const std::vector<std::string>& rules) {
  return std::string(MapSources(SymbolTable({SymbolOf("f", {{file, 1}})}), rules).functions()[0].file());
}

TEST(SourceMap, ReplacesWholeLeadingComponents) {
  EXPECT_EQ(MappedPath("/build/a.cpp", {"/build=/home/me"}), "/home/me/a.cpp");
  EXPECT_EQ(MappedPath("/build/a.cpp", {"/build/=/home/me/"}), "/home/me/a.cpp");
  EXPECT_EQ(MappedPath("/builder/a.cpp", {"/build=/home/me"}), "/builder/a.cpp");
  EXPECT_EQ(MappedPath("/x/build/a.cpp", {"/build=/home/me"}), "/x/build/a.cpp");
  EXPECT_EQ(MappedPath("/build/a.cpp", {"/build="}), "a.cpp");
  EXPECT_EQ(MappedPath("/a.cpp", {"/=/mnt"}), "/mnt/a.cpp");
}

TEST(SourceMap, TheLongestRuleWinsAndAppliesOnce) {
  EXPECT_EQ(MappedPath("/a/b/c.h", {"/a/b=/y", "/a=/x", "/y=/z"}), "/y/c.h");
}

TEST(SourceMap, ADotFitsRelativePathsOnly) {
  EXPECT_EQ(MappedPath("src/a.cpp", {".=/repo"}), "/repo/src/a.cpp");
  EXPECT_EQ(MappedPath("../src/a.cpp", {".=/repo/out"}), "/repo/src/a.cpp");
  EXPECT_EQ(MappedPath("src/a.cpp", {"./src=/repo"}), "/repo/a.cpp");
  EXPECT_EQ(MappedPath("/usr/a.h", {".=/repo"}), "/usr/a.h");
  EXPECT_EQ(MappedPath("", {".=/repo"}), "");
}

TEST(SymbolTable, ReplacesEachByteThatIsNotUtf8) {
  EXPECT_EQ(MappedPath("é\xe9/\xc0\xaf😀\xed\xa0\x80.\xe2\x82", {}), "é�/��😀���.��");
}

TEST(SourceMap, RefusesOtherSyntax) {
  for (const char* rule : {"", "/build", "=/new"}) {
    EXPECT_THAT([&] { MappedPath("a", {rule}); }, FailsWith(ErrorCode::kBadRequest, "OLD=NEW"));
  }
}

TEST(SourceMap, PathsThatBecomeEqualAreOneDefinition) {
  const SymbolTable symbols({SymbolOf("f", {{"/one/a.h", 1}, {"/two/a.h", 1}})});
  EXPECT_EQ(MapSources(symbols, std::vector<std::string>{"/two=/one"}).functions()[0].file(), "/one/a.h");
}

TEST(Combine, UnitesWhatTheTablesKnow) {
  const SymbolTable all = Combine({
      SymbolTable({SymbolOf("same", {{"a.h", 1}}, {{1, 1}}), SymbolOf("bare"), SymbolOf("local", {{"a.c", 5}})},
                  {"one"}),
      SymbolTable(
          {SymbolOf("same", {{"a.h", 1}}, {{2, 1}}), SymbolOf("bare", {{"b.c", 7}}), SymbolOf("local", {{"b.c", 5}})},
          {"two"}),
  });
  EXPECT_EQ(all.Find(GuidOf("same"))->positions.size(), 2);
  EXPECT_EQ(all.Find(GuidOf("same"))->line(), 1);
  EXPECT_EQ(all.Find(GuidOf("bare"))->LineAt(2), 9);
  EXPECT_TRUE(all.Find(GuidOf("local"))->is_ambiguous());
  EXPECT_EQ(all.Find(GuidOf("local"))->line(), std::nullopt);
  EXPECT_THAT(all.notes(), testing::ElementsAre("one", "two"));
}

TEST(IsSystemFile, TakesWholeDirectoriesAndAToolchainsAnywhere) {
  const std::vector<std::string> prefixes = {"/usr/include", "/include/c++/", "/lib/mine/"};
  for (const char* path : {"/usr/bin/../include/a.h", "/opt/llvm/include/c++/v1/vector", "include/c++/12/map",
                           "C:\\sdk\\include\\c++\\v1\\map", "/root/usr/include/x86_64-linux-gnu/c++/12/bits/a.h"}) {
    EXPECT_TRUE(IsSystemFile(path, prefixes)) << path;
  }
  for (const char* path : {"", "/usr/included/a.h", "/src/usr/include/a.h", "/src/lib/mine/a.h", "/src/c++/a.h"}) {
    EXPECT_FALSE(IsSystemFile(path, prefixes)) << path;
  }
  EXPECT_FALSE(IsSystemFile("/opt/llvm/include/c++/v1/vector", std::span(prefixes).first(1)));
}

}  // namespace
}  // namespace memprofd
