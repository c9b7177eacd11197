#include <gmock/gmock.h>

#include "core/compare/diff_functions.h"
#include "core/query/context_search.h"
#include "core/query/flame.h"
#include "core/query/function_report.h"
#include "core/query/summary.h"
#include "core/write/indexed_writer.h"
#include "tests/core/symbols/tables.h"
#include "tests/core/write/test_profiles.h"
#include "tests/support/errors.h"

namespace memprofd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct TestContext {
  std::vector<std::pair<std::string, std::uint32_t>> calls;  // Functions and line offsets, from the root.
  std::uint64_t size = 0;
  std::uint64_t count = 1;
  bool is_cold = false;
};

// A profile with names. `Grow` is in a system header, and each other function in a file of its name.
class TestProfile {
 public:
  TestProfile(const std::vector<TestContext>& contexts, int version)
      : bytes_(FileOf(contexts, version)),
        profile_(bytes_),
        names_(profile_, SymbolsOf(contexts), std::vector<std::string>{"/usr/include"}) {}

  Question Ask(Filter filter = {}) const {
    return {.profile = profile_, .names = &names_, .filter = std::move(filter)};
  }
  std::string NameOf(Guid guid) const { return names_.symbols().Find(guid)->name; }

 private:
  static std::string FileOf(const std::vector<TestContext>& contexts, int version) {
    std::vector<Record> records;
    for (const TestContext& context : contexts) {
      Stack stack;
      for (const auto& [name, line] : context.calls) stack.insert(stack.begin(), {GuidOf(name), line});
      MemInfo info;
      info[Field::kAllocCount] = context.count;
      info[Field::kTotalSize] = context.size;
      info[Field::kTotalLifetime] = context.count * (context.is_cold ? 300'000 : 5);
      records.push_back({stack[0].guid, {{stack, info}}});
    }
    return WriteIndexed(DraftOf(records, Schema::HotCold()), version);
  }

  static SymbolTable SymbolsOf(const std::vector<TestContext>& contexts) {
    std::vector<FunctionSymbol> functions;
    for (const TestContext& context : contexts) {
      for (const auto& [name, line] : context.calls) {
        functions.push_back(SymbolOf(name, {{name == "Grow" ? "/usr/include/vector" : "/src/" + name + ".cc", 10}}));
      }
    }
    return SymbolTable(std::move(functions));
  }

  const std::string bytes_;
  const Profile profile_;
  const Names names_;
};

// Each size is one decimal digit, so a sum shows which contexts are in it. V4 has the stacks in call-tree order, V2
// not.
class Questions : public testing::TestWithParam<int> {
 protected:
  using Texts = std::vector<std::string>;

  Texts Top(Ranking ranking, Filter filter = {}, PageRange range = {}) const {
    Texts rows;
    for (const auto& [place, totals] : RankPlaces(profile_.Ask(std::move(filter)), ranking, range).page.rows) {
      std::string name = ranking.by == GroupBy::kFile ? std::string(place.name) : profile_.NameOf(place.guid);
      if (ranking.by == GroupBy::kLine)
        name += fmt::format("+{}{}", place.line_offset, totals.contexts_disagree ? "!" : "");
      rows.push_back(fmt::format("{} {}", name, totals[ranking.scope][ranking.metric]));
    }
    return rows;
  }

  // "LEVEL NAME total/self/pruned".
  Texts Flame(const FlameOptions& options) const {
    Texts nodes;
    for (const FlameNode& node : BuildFlame(profile_.Ask(), nullptr, options)) {
      nodes.push_back(fmt::format("{} {} {}/{}/{}", node.level, node.guid ? profile_.NameOf(*node.guid) : "all",
                                  node.current.totals[options.metric], node.current.self, node.current.pruned));
    }
    return nodes;
  }

  // Passes over the whole profile and lists of contexts filter in different ways, and have to agree.
  std::uint64_t SizeWith(const Filter& filter) const {
    const Totals totals = Summarize(profile_.Ask(filter)).totals;
    EXPECT_EQ(FindContexts(profile_.Ask(filter), {}, Metric::kTotalSize, {}).totals, totals);
    return totals[Metric::kTotalSize];
  }

  std::vector<std::uint64_t> ContextSizes(const ContextScope& scope, Scope reach = Scope::kTotal) const {
    std::vector<std::uint64_t> sizes;
    for (const FoundContext& context : FindContexts(profile_.Ask(), scope, Metric::kTotalSize, {}, reach).page.rows) {
      sizes.push_back(context.totals[Metric::kTotalSize]);
    }
    return sizes;
  }

  const TestProfile profile_{{{{{"main", 1}, {"Load", 1}, {"Alloc", 1}}, 10'000, 1, true},
                              {{{"main", 2}, {"Serve", 1}, {"Alloc", 1}}, 2'000, 100},
                              {{{"main", 2}, {"Serve", 2}, {"Grow", 1}}, 300, 3},
                              {{{"main", 1}, {"Load", 2}, {"Load", 3}}, 40, 4},
                              {{{"main", 3}}, 5, 5}},
                             GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Versions, Questions, testing::Values(2, 4));

TEST_P(Questions, SelfGoesToTheFirstVisibleFrame) {
  EXPECT_THAT(Top({}), ElementsAre("Alloc 12000", "Serve 300", "Load 40", "main 5"));
  EXPECT_THAT(Top({}, {.show_system = true}), ElementsAre("Alloc 12000", "Grow 300", "Load 40", "main 5"));
  EXPECT_THAT(Top({}, {.hide = {FunctionPattern("Alloc")}}), ElementsAre("Load 10040", "Serve 2300", "main 5"));
}

TEST_P(Questions, AContextKeepsItsLeafIfEveryFrameIsHidden) {
  EXPECT_THAT(Top({.scope = Scope::kTotal}, {.hide = {FunctionPattern(".")}}),
              ElementsAre("Alloc 12000", "Grow 300", "Load 40", "main 5"));
}

TEST_P(Questions, TotalCountsARecursiveContextOnce) {
  EXPECT_THAT(Top({.scope = Scope::kTotal}), ElementsAre("main 12345", "Alloc 12000", "Load 10040", "Serve 2300"));
}

TEST_P(Questions, TopRanksByAnyMetricAndPlaceInPages) {
  EXPECT_THAT(Top({.metric = Metric::kAllocCount}), ElementsAre("Alloc 101", "main 5", "Load 4", "Serve 3"));
  EXPECT_THAT(Top({.by = GroupBy::kFile}, {}, {.offset = 1, .limit = 2}),
              ElementsAre("/src/Serve.cc 300", "/src/Load.cc 40"));
  EXPECT_THAT(Top({}, {}, {.offset = 4}), IsEmpty());
}

TEST_P(Questions, ALineThatIsColdForOnlySomeCallersIsMarked) {
  EXPECT_THAT(Top({.by = GroupBy::kLine}), ElementsAre("Alloc+1! 12000", "Serve+2 300", "Load+3 40", "main+3 5"));
}

TEST_P(Questions, AFlameGraphIsDepthFirstWithLargerSiblingsFirst) {
  EXPECT_THAT(Flame({}), ElementsAre("0 all 12345/0/0", "1 main 12345/5/0", "2 Load 10040/0/0", "3 Alloc 10000/10000/0",
                                     "3 Load 40/40/0", "2 Serve 2300/300/0", "3 Alloc 2000/2000/0"));
}

TEST_P(Questions, AFlameGraphPrunesItsSmallestNodesIntoTheirParents) {
  EXPECT_THAT(Flame({.max_nodes = 4}),
              ElementsAre("0 all 12345/0/0", "1 main 12345/2305/2300", "2 Load 10040/40/40", "3 Alloc 10000/10000/0"));
}

TEST_P(Questions, AFlameGraphZoomsAndInverts) {
  EXPECT_THAT(Flame({.zoom = {GuidOf("main"), GuidOf("Serve")}}),
              ElementsAre("0 Serve 2300/300/0", "1 Alloc 2000/2000/0"));
  EXPECT_THAT(Flame({.invert = true, .zoom = {GuidOf("Alloc")}}),
              ElementsAre("0 Alloc 12000/0/0", "1 Load 10000/0/0", "2 main 10000/10000/0", "1 Serve 2000/0/0",
                          "2 main 2000/2000/0"));
}

TEST_P(Questions, AFlameGraphWithABaseHasTheNodesOfBoth) {
  const TestProfile old({{{{"main", 1}, {"Gone", 1}}, 50'000}, {{{"main", 3}}, 7}}, GetParam());
  Question base = old.Ask();
  Question current = profile_.Ask();
  PairFunctions(base, current);
  std::vector<std::tuple<std::optional<Guid>, std::uint64_t, std::uint64_t>> nodes;
  for (const FlameNode& node : BuildFlame(current, &base, {.max_nodes = 4, .base_scale = Scale(2)})) {
    nodes.emplace_back(node.guid, node.base.totals[Metric::kTotalSize], node.current.totals[Metric::kTotalSize]);
  }
  EXPECT_EQ(nodes, (decltype(nodes){{std::nullopt, 100'014, 12'345},
                                    {GuidOf("main"), 100'014, 12'345},
                                    {GuidOf("Gone"), 100'000, 0},
                                    {GuidOf("Load"), 0, 10'040}}));
}

TEST_P(Questions, ASummaryCountsEachContextInOneBucketOfEachKind) {
  const Summary summary = Summarize(profile_.Ask());
  EXPECT_EQ(summary.totals.contexts, 5U);
  EXPECT_EQ(summary.totals[Metric::kAllocCount], 113U);
  EXPECT_EQ(summary.totals[Metric::kColdSize], 10'000U);
  const auto sizes = [](const auto& buckets) {
    std::vector<std::uint64_t> result;
    result.reserve(buckets.size());
    for (const Bucket& bucket : buckets) result.push_back(bucket.total_size);
    return result;
  };
  // The mean lifetimes are 5 ms and 300 s, and the mean sizes 1, 10, 20, 100 and 10,000.
  EXPECT_THAT(sizes(summary.by_lifetime), ElementsAre(0, 2'345, 0, 0, 0, 0, 10'000, 0));
  EXPECT_THAT(sizes(summary.by_size), ElementsAre(45, 2'000, 300, 0, 0, 10'000, 0, 0, 0, 0, 0, 0));
}

TEST_P(Questions, ThresholdsDecideWhatIsCold) {
  Question question = profile_.Ask();
  question.thresholds.cold_lifetime_s = 300;
  EXPECT_EQ(Summarize(question).totals[Metric::kColdSize], 10'000U);
  question.thresholds.cold_lifetime_s = 301;
  EXPECT_EQ(Summarize(question).totals[Metric::kColdSize], 0U);
}

TEST_P(Questions, FiltersKeepAndDropContexts) {
  const FunctionPattern alloc("Alloc");
  EXPECT_EQ(SizeWith({.type = AllocType::kNotCold}), 2'345U);
  EXPECT_EQ(SizeWith({.focus = {alloc}}), 12'000U);
  EXPECT_EQ(SizeWith({.focus = {alloc, FunctionPattern("Serve.cc")}}), 2'000U);
  EXPECT_EQ(SizeWith({.ignore = alloc}), 345U);
  EXPECT_EQ(SizeWith({.focus = {FunctionPattern("Load")}, .ignore = alloc}), 40U);
  EXPECT_EQ(SizeWith({.size = {10, 20}}), 2'040U);
  EXPECT_EQ(SizeWith({.lifetime_s = {.min = 1}}), 10'000U);
}

TEST_P(Questions, AFocusSeesHiddenFramesAndASearchDoesNot) {
  EXPECT_EQ(SizeWith({.focus = {FunctionPattern("Grow")}}), 300U);
  EXPECT_EQ(SizeWith({.focus = {FunctionPattern::InLabels("grow")}}), 0U);
  EXPECT_EQ(SizeWith({.focus = {FunctionPattern::InLabels("grow")}, .show_system = true}), 300U);
}

TEST_P(Questions, ContextsAreFoundByFunctionLineAndFile) {
  EXPECT_THAT(ContextSizes({}), ElementsAre(10'000, 2'000, 300, 40, 5));
  EXPECT_THAT(ContextSizes(InFunction{GuidOf("Load")}), ElementsAre(10'000, 40));
  EXPECT_THAT(ContextSizes(InFunction{GuidOf("Load")}, Scope::kSelf), ElementsAre(40));
  EXPECT_THAT(ContextSizes(InFunction{GuidOf("main"), 2}), ElementsAre(2'000, 300));
  EXPECT_THAT(ContextSizes(InFile{profile_.Ask().names->FindFile("Serve.cc"), 12}), ElementsAre(300));
  EXPECT_THAT(ContextSizes(InFunction{GuidOf("Absent")}), IsEmpty());
}

TEST_P(Questions, AFunctionHasItsCallersAndCallees) {
  const FunctionReport report = ReportFunction(profile_.Ask(), GuidOf("Load"), Metric::kTotalSize, {});
  const auto sizes = [&](const Page<PlaceRow>& page) {
    Texts rows;
    for (const auto& [place, totals] : page.rows)
      rows.push_back(fmt::format("{} {}", profile_.NameOf(place.guid), totals.total[Metric::kTotalSize]));
    return rows;
  };
  EXPECT_THAT(sizes(report.callers), ElementsAre("main 10040", "Load 40"));
  EXPECT_THAT(sizes(report.callees), ElementsAre("Alloc 10000", "Load 40"));
}

TEST(FunctionPattern, RefusesASlipThatIsNoName) {
  for (const char* slip : {"(", "a[b", "*Grow", "(?=x)", "a\\"}) {
    EXPECT_THAT([&] { return FunctionPattern(slip); }, FailsWith(ErrorCode::kBadRequest, "RE2")) << slip;
  }
}

}  // namespace
}  // namespace memprofd
