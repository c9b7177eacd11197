#include "server/lsp/text.h"

#include <gmock/gmock.h>

#include <random>

#include "server/lsp/line_map.h"

namespace memprofd::lsp {
namespace {

// Where each line went, with * if edited, or - if nowhere.
std::string Moves(std::string_view before, std::string_view after) {
  std::string moves;
  for (const std::optional<MappedLine>& now : MapLines(SplitLines(before), SplitLines(after))) {
    moves += now ? std::to_string(now->line) + (now->is_edited ? "*" : "") : "-";
  }
  return moves;
}

TEST(Text, HasThreeKindsOfLineEnd) {
  EXPECT_THAT(SplitLines("a\r\nb\rc\n\n"), testing::ElementsAre("a", "b", "c", "", ""));
}

TEST(Text, CountsUtf16Units) {
  const std::string_view text = "x\r\né😀z\r\nq";
  EXPECT_EQ(Utf16Length("é😀z"), 4U);
  EXPECT_EQ(text.substr(ByteOffset(text, {1, 3})), "z\r\nq");
  EXPECT_EQ(text.substr(ByteOffset(text, {1, 2})), "z\r\nq");
  EXPECT_EQ(text.substr(ByteOffset(text, {1, 99})), "\r\nq");
  EXPECT_EQ(ByteOffset(text, {SIZE_MAX, 0}), text.size());
}

TEST(LineMap, TellsEditsFromRewrites) {
  const std::string_view before = "first();\nv.reserve(10);\nlast();";
  EXPECT_EQ(Moves(before, "first();\r\n\t v.reserve(10); \r\nlast();"), "012");
  EXPECT_EQ(Moves(before, "first();\nint n;\nv.reserve(n * 2);\nlast();"), "02*3");
  EXPECT_EQ(Moves(before, "first();\nreturn other(1);\nlast();"), "0-2");
  EXPECT_EQ(Moves(before, "first();\nlast();"), "0-1");
  EXPECT_EQ(Moves(before, ""), "---");
}

TEST(LineMap, PrefersCodeToBraces) { EXPECT_EQ(Moves("}\n}\nallocate();", "allocate();\n}\n}"), "--0"); }

TEST(LineMap, FollowsRandomEditsOfLargeFiles) {
  std::mt19937 random(7);
  for (const int size : {30, 300, 20'000}) {
    std::string before;
    std::string after;
    std::vector<std::pair<std::size_t, std::size_t>> kept;
    std::size_t next = 0;
    for (int line = 0; line < size; ++line) {
      const std::string text = line % 3 == 0 ? "}\n" : "call(" + std::to_string(line) + ");\n";
      before += text;
      for (; random() % 10 == 0; ++next) after += "// Added.\n";
      if (random() % 10 == 0) continue;
      if (line % 3 != 0) kept.emplace_back(line, next);
      after += text;
      ++next;
    }
    const LineMap map = MapLines(SplitLines(before), SplitLines(after));
    for (const auto& [from, to] : kept) ASSERT_EQ(map[from], MappedLine{to}) << size << " lines, at " << from;
  }
}

TEST(Edits, CountInTheResultOfTheOneBefore) {
  const std::vector<Edit> edits = {{"\nx", {0, 1}, {0, 1}}, {"y", {1, 1}, {1, 3}}, {"!", {2, 1}, {0, 0}}};
  EXPECT_EQ(ApplyEdits("a😀b\r\ncd", edits), "a\nxyb\r\nc!d");
}

TEST(Edits, ReplaceEverythingByDefault) {
  EXPECT_EQ(ApplyEdits("a\nb", std::vector<Edit>{{.text = "cd"}, {"", {0, 0}, {0, 1}}}), "d");
}

}  // namespace
}  // namespace memprofd::lsp
