#include "core/symbols/fit.h"

#include <gmock/gmock.h>

#include "core/base/vectors.h"
#include "core/binary/binary_choice.h"
#include "tests/core/symbols/tables.h"

namespace memprofd {
namespace {

Frame FrameIn(std::string_view symbol, std::uint32_t line_offset = 1, bool is_inline = false) {
  return {GuidOf(symbol), line_offset, 3, is_inline};
}

SymbolTable TableWithLines(const std::vector<std::string>& symbols) {
  std::vector<FunctionSymbol> functions;
  functions.reserve(symbols.size());
  for (const std::string& symbol : symbols) functions.push_back(SymbolOf(symbol, {{"a.cpp", 10}}, {{1, 3}, {4, 3}}));
  return SymbolTable(functions);
}

Verdict VerdictOn(const SymbolTable& symbols, const std::vector<Frame>& frames) {
  return AssessFit(symbols, frames).verdict;
}

TEST(Fit, IsOkWhenEveryPositionExists) {
  const SymbolTable symbols = TableWithLines({"f", "g", "unused"});
  const Fit fit = AssessFit(symbols, std::vector{FrameIn("f"), FrameIn("g"), FrameIn("f", 4, true)});
  EXPECT_EQ(Describe(fit, symbols), "fit is ok: 2 of 2 functions resolved");
  EXPECT_EQ(VerdictOn(symbols, {}), Verdict::kOk);
}

TEST(Fit, IsPartialUpToHalfAndAMismatchBeyond) {
  const SymbolTable symbols = TableWithLines({"f"});
  const Fit fit = AssessFit(symbols, std::vector{FrameIn("f"), FrameIn("x")});
  EXPECT_EQ(fit.verdict, Verdict::kPartial);
  EXPECT_THAT(fit.unresolved, testing::ElementsAre(GuidOf("x")));
  EXPECT_EQ(VerdictOn(symbols, {FrameIn("f"), FrameIn("x"), FrameIn("y")}), Verdict::kMismatch);
  EXPECT_EQ(VerdictOn(SymbolTable({}), {FrameIn("f", 1, true)}), Verdict::kMismatch);
}

TEST(Fit, NamesTheDriftedFunctionsAndTheirPositions) {
  const SymbolTable symbols = TableWithLines({"f", "g"});
  const Fit fit =
      AssessFit(symbols, std::vector{FrameIn("g"), FrameIn("f"), FrameIn("f", 2), FrameIn("f", 2, true), FrameIn("x")});
  EXPECT_EQ(fit.verdict, Verdict::kStale);
  ASSERT_EQ(fit.drifted.size(), 1);
  EXPECT_EQ(fit.drifted[0].guid, GuidOf("f"));
  EXPECT_THAT(fit.drifted[0].positions, testing::ElementsAre(Position{2, 3}));
  EXPECT_THAT(Describe(fit, symbols), testing::HasSubstr("lines have moved in f;"));
}

TEST(Fit, CallsWithoutALineAreNotDrift) {
  EXPECT_EQ(VerdictOn(TableWithLines({"f"}), {FrameIn("f", -10U), FrameIn("f", -8U)}), Verdict::kOk);
  const SymbolTable initializer({SymbolOf("_GLOBAL__sub_I_a.cpp", {{"", 0}}, {{7, 3}})});
  EXPECT_EQ(VerdictOn(initializer, {FrameIn("_GLOBAL__sub_I_a.cpp", 0)}), Verdict::kOk);
}

TEST(Fit, ASymbolTableIsJudgedWithoutTheInlinedFunctions) {
  const SymbolTable symbols({SymbolOf("f")});
  EXPECT_EQ(VerdictOn(symbols, {FrameIn("f", 99)}), Verdict::kOk);
  EXPECT_EQ(VerdictOn(symbols, {FrameIn("f"), FrameIn("x", 1, true), FrameIn("y", 1, true)}), Verdict::kPartial);
  EXPECT_EQ(VerdictOn(symbols, {FrameIn("f"), FrameIn("x"), FrameIn("y")}), Verdict::kMismatch);
}

// `main` calls at lines 1 and 4, and `take` allocates.
Fit FitOfCalls(CallTarget first, std::string_view fourth, const std::vector<std::string>& called_at_one = {"take"}) {
  FunctionSymbol main = SymbolOf("main", {{"a.c", 10}}, {{1, 3}, {4, 3}});
  main.calls = {first, {{4, 3}, GuidOf(fourth)}};
  std::vector frames = {FrameIn("main")};
  std::vector<Edge> edges;
  for (const std::string& callee : called_at_one) {
    frames.push_back(FrameIn(callee));
    edges.push_back({GuidOf("main"), {1, 3}, GuidOf(callee)});
  }
  SortDistinct(edges);
  return AssessFit(SymbolTable({main, SymbolOf("take", {{"a.c", 1}}, {{1, 3}})}), frames, edges);
}

TEST(Fit, ACallThatHasMovedIsStaleUnlessAMissingFrameExplainsIt) {
  EXPECT_EQ(FitOfCalls({{1, 3}, GuidOf("take")}, "note").verdict, Verdict::kOk);
  EXPECT_EQ(FitOfCalls({{1, 3}, GuidOf("note")}, "take").verdict, Verdict::kStale);
  EXPECT_EQ(FitOfCalls({{1, 3}, GuidOf("qsort")}, "note").verdict, Verdict::kOk);
  EXPECT_EQ(FitOfCalls({{1, 3}, GuidOf("note"), CallKind::kForwarding}, "take").verdict, Verdict::kOk);
  EXPECT_EQ(FitOfCalls({{1, 3}, Guid{}, CallKind::kIndirect}, "take").verdict, Verdict::kOk);
}

TEST(Fit, AProgramThatCallsTheUnknownFunctionsLacksALibrary) {
  EXPECT_EQ(FitOfCalls({{1, 3}, GuidOf("x")}, "note", {"x", "y"}).verdict, Verdict::kPartial);
  EXPECT_EQ(FitOfCalls({{1, 3}, GuidOf("z")}, "note", {"x", "y"}).verdict, Verdict::kMismatch);
  EXPECT_EQ(VerdictOn(SymbolTable({}, {}, /*is_incomplete=*/true), {FrameIn("f")}), Verdict::kPartial);
}

TEST(ChooseBinaries, LeavesOutOnlyWhatAddsNothing) {
  const auto build = [](std::uint32_t line, std::uint32_t offset) {
    return SymbolTable({SymbolOf("main", {{"a.c", line}}, {{offset, 3}})});
  };
  const auto chosen = [](const std::vector<SymbolTable>& tables) {
    return ChooseBinaries(tables, std::vector{FrameIn("main"), FrameIn("lib")}, [] { return std::span<const Edge>(); });
  };
  const SymbolTable stale_library({SymbolOf("lib", {{"l.c", 1}}, {{9, 9}})});
  EXPECT_EQ(chosen({build(5, 2), build(7, 1), stale_library}), (std::vector{false, true, true}));
  EXPECT_EQ(chosen({build(5, 1), build(7, 1), SymbolTable({})}), (std::vector{true, true, false}));
  EXPECT_EQ(chosen({SymbolTable({})}), std::vector{true});
}

TEST(Fit, TheStandardLibraryAloneDoesNotMakeAMatch) {
  const SymbolTable symbols = TableWithLines({"main", "_ZSt1av", "_ZSt1bv", "_ZSt1cv"});
  std::vector frames = {FrameIn("main", 2), FrameIn("_ZSt1av"), FrameIn("_ZSt1bv"), FrameIn("_ZSt1cv")};
  EXPECT_EQ(VerdictOn(symbols, frames), Verdict::kStale);
  frames.insert(frames.end(), {FrameIn("x"), FrameIn("y")});
  EXPECT_EQ(VerdictOn(symbols, frames), Verdict::kMismatch);
}

}  // namespace
}  // namespace memprofd
