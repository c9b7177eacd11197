#include "server/lsp/document.h"

#include <gmock/gmock.h>

#include "server/lsp/wording.h"
#include "tests/support/files.h"

namespace memprofd::lsp {
namespace {

using testing::ElementsAre;

constexpr std::string_view kPoolText = "void Pool::Grow() {\n  Allocate(1);\n}\n";

FileReport PoolReport(std::string file, std::size_t allocating_line = 2, std::uint64_t contexts = 1) {
  return {.file = std::move(file),
          .lines = {{.line = allocating_line, .total = {.contexts = contexts}}},
          .functions = {{.short_name = "db::Pool::Grow", .line = 1}}};
}

std::vector<std::size_t> HintedLines(Document& document) {
  std::vector<std::size_t> lines;
  for (const PlacedLine& line : document.Place().lines) lines.push_back(line.end.line);
  return lines;
}

TEST(LocalFiles, ConvertsUris) {
  EXPECT_EQ(PathOfUri("file:///a%20b/c++/%C3%A9.cc"), "/a b/c++/é.cc");
  EXPECT_EQ(PathOfUri("file://localhost/a/../b.cc"), "/b.cc");
  EXPECT_EQ(PathOfUri("file:/a b/[é].cc"), "/a b/[é].cc");
  EXPECT_EQ(UriOfPath("/a (1)/é#.cc"), "file:///a%20%281%29/%C3%A9%23.cc");
  for (const char* uri : {"untitled:1", "file:", "file://", "file:///a%zz", "file:///a%00b"}) {
    EXPECT_EQ(PathOfUri(uri), "") << uri;
  }
}

TEST(LocalFiles, FindsCallersUnderAnotherRoot) {
  const ScratchDirectory root;
  std::filesystem::create_directories(root / "app");
  WriteFile(root / "app/main.cc", "");
  for (const Path build : {"/build/x", "", "../.."}) {
    EXPECT_EQ(LocateSource(build / "app/main.cc", build / "db/pool.cc", root / "db/pool.cc"), root / "app/main.cc");
    EXPECT_EQ(LocateSource(build / "app/gone.cc", build / "db/pool.cc", root / "db/pool.cc"), "");
  }
}

TEST(SourceMatch, NeedsThePathOrTheNames) {
  const FileReport report = PoolReport("/build/db/pool.cc");
  EXPECT_TRUE(MatchSource(report, "/home/me/pool.cc", kPoolText, "").is_same_file);
  EXPECT_TRUE(MatchSource(report, "/build/db/pool.cc", "DEFINE_POOL()", "").is_same_file);
  EXPECT_FALSE(MatchSource(report, "/other/db/pool.cc", "void Swim() {\n}\n", "").is_same_file);
  EXPECT_TRUE(MatchSource(report, "/build/db/pool.cc", "\nvoid Grow() {}", "").is_changed);
}

TEST(SourceMatch, AllowsForFunctionsThatMacrosDefine) {
  const SourceMatch match =
      MatchSource(PoolReport("/build/db/pool.cc"), "/me/db/pool.cc", "DEFINE_POOL(int)\nGrow();", "");
  EXPECT_TRUE(match.is_same_file);
  EXPECT_FALSE(match.is_changed);
}

TEST(Document, MarksAStaleFunctionsLinesAfterALambda) {
  FileReport report = PoolReport("/nowhere/pool.cc", 3);
  report.functions[0].is_stale = true;
  report.functions[0].guid = report.lines[0].guid = "0x1";
  report.functions.push_back({.guid = "0x2", .short_name = "db::Pool::Grow::$_0::operator()", .line = 2});
  Document document("/nowhere/pool.cc", "", std::string(kPoolText));
  document.SetReport(report);
  EXPECT_TRUE(document.Place().lines.at(0).is_stale);
}

TEST(SourceMatch, KnowsANamesakeInTheSameProject) {
  const ScratchDirectory root;
  std::filesystem::create_directories(root / "db");
  WriteFile(root / "db/pool.cc", kPoolText);
  EXPECT_TRUE(MatchSource(PoolReport("db/pool.cc"), root / "db/pool.cc", kPoolText, root.path()).is_same_file);
  EXPECT_FALSE(MatchSource(PoolReport("db/pool.cc"), root / "net/pool.cc", kPoolText, root.path()).is_same_file);
}

TEST(Document, TakesSavedTextAsTheBaselineOnlyOnceItIsBuilt) {
  const ScratchDirectory root;
  const std::string path = root / "pool.cc";
  WriteFile(path, kPoolText);
  Document document(path, "", std::string(kPoolText));
  document.SetReport(PoolReport(path));
  const std::string edited = "void Pool::Grow() {\n  Check();\n  Allocate(1);\n}\n";
  document.SetText(edited);
  WriteFile(path, edited);
  document.SetReport(PoolReport(path, 2, 5));
  EXPECT_THAT(HintedLines(document), ElementsAre(2));
  document.SetReport(PoolReport(path, 3));
  EXPECT_THAT(HintedLines(document), ElementsAre(2));
}

TEST(Document, RecoversWhenTheProfiledRevisionIsCheckedOut) {
  const ScratchDirectory root;
  const std::string path = root / "pool.cc";
  const std::string newer = "// Newer.\n" + std::string(kPoolText);
  WriteFile(path, newer);
  Document document(path, "", newer);
  document.SetReport(PoolReport(path));
  EXPECT_THAT(HintedLines(document), ElementsAre());
  WriteFile(path, kPoolText);
  document.SetText(std::string(kPoolText));
  EXPECT_THAT(HintedLines(document), ElementsAre(1));
}

TEST(Document, DropsLinesPastItsEnd) {
  Document document("/nowhere/pool.cc", "", std::string(kPoolText));
  document.SetReport(PoolReport("/nowhere/pool.cc", 99));
  EXPECT_THAT(HintedLines(document), ElementsAre());
}

TEST(Wording, LeavesOutWhatTheSchemaLacks) {
  EXPECT_EQ(FiguresLabel({1, {3100, 13'000'000, 10'400'000}}), "12.4 MiB · 3,100 allocs · 80% cold");
  EXPECT_EQ(FiguresLabel({.contexts = 1, .values = {1}}), "1 alloc");
  EXPECT_EQ(FiguresLabel({.contexts = 2}), "2 contexts");
}

TEST(Wording, CutsLongNamesBetweenCharacters) {
  std::string name = "x";
  for (int i = 0; i < 1000; ++i) name += "é";
  EXPECT_THAT(InertText(name), testing::AllOf(testing::EndsWith("é…"), testing::SizeIs(testing::Lt(700U))));
}

}  // namespace
}  // namespace memprofd::lsp
