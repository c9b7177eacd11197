#include "core/import/merger.h"

#include <gmock/gmock.h>

#include "core/import/raw_conversion.h"
#include "core/write/indexed_writer.h"
#include "tests/core/write/test_profiles.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace memprofd {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

MergedProfile MergeFiles(const std::vector<std::string>& files, const MergePlan& plan = {}) {
  Merger merger(plan, {});
  std::vector<std::string> warnings;
  for (const std::string& file : files) std::ranges::move(merger.Add(file), std::back_inserter(warnings));
  MergedProfile merged = std::move(merger).Finish();
  merged.warnings.insert(merged.warnings.begin(), warnings.begin(), warnings.end());
  return merged;
}

std::vector<std::string> IndexedFixtureNames() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator("tests/fixtures/indexed")) {
    if (entry.path().extension() == ".memprofdata") names.push_back(entry.path().stem());
  }
  return names;
}

// LLVM leaves one of its own heap addresses there.
void ClearHistogramAddresses(std::string& file) {
  const IndexedReader reader(file);
  if (!reader.schema().Has(Field::kAccessHistogram)) return;
  for (const RecordRef& record : reader.ListRecords()) {
    reader.ForEachAlloc(record, [&](const AllocEntry& entry) {
      std::memset(&file[entry.info_offset + reader.schema().OffsetOf(Field::kAccessHistogram)], 0, 8);
    });
  }
}

TEST(Merger, AConversionKeepsEveryEntryInOrder) {
  for (const std::string& name : IndexedFixtureNames()) {
    const std::string input = ReadFixture(name);
    std::vector<Field> fields = ReadLayout(input).schema.fields();
    for (int version = kNewestVersion; version >= 0; --version) {
      SCOPED_TRACE(fmt::format("{} to V{}", name, version));
      if (version == 0) std::erase_if(fields, [](Field field) { return field >= Field::kAccessHistogramSize; });
      const std::string output = MergeFiles({input}, {.version = version}).bytes;
      ASSERT_EQ(ReadLayout(output).schema.fields(), fields);
      ASSERT_EQ(RecordsIn(output), HeldBy(version, Schema(fields), RecordsIn(input)));
    }
  }
}

TEST(Merger, WritesTheSameV3AndV4BytesAsLlvm22ButForTheContainerVersion) {
  int compared = 0;
  for (const std::string& name : IndexedFixtureNames()) {
    std::string llvm = ReadFixture(name);
    const Layout layout = ReadLayout(llvm);
    if (layout.container_version != 13 || layout.version < 3) continue;
    const std::string ours = MergeFiles({llvm}, {.version = layout.version}).bytes;
    llvm[8] = 12;
    ClearHistogramAddresses(llvm);
    EXPECT_TRUE(ours == llvm) << name;
    ++compared;
  }
  EXPECT_GT(compared, 20);
}

TEST(Merger, ComputesTheSummaryThatLlvmStores) {
  for (const std::string name :
       {"tiny-llvm22-v4", "tiny-llvm22-v4-two-runs", "yaml-thresholds-v4", "yaml-extremes-v4"}) {
    const std::string llvm = ReadFixture(name);
    const std::string ours = MergeFiles({MergeFiles({llvm}, {.version = 3}).bytes}, {.version = 4}).bytes;
    using Words = std::array<std::uint64_t, 6>;
    EXPECT_EQ(std::bit_cast<Words>(*ReadLayout(ours).summary), std::bit_cast<Words>(*ReadLayout(llvm).summary)) << name;
  }
}

TEST(Merger, SeveralInputsKeepEveryObservationAndTheUnionOfCallSites) {
  const Stack a = {{Guid{1}, 1, 1}};
  const Stack b = {{Guid{1}, 2, 1}};
  const Stack c = {{Guid{1}, 3, 1}};
  MemInfo info;
  info[Field::kTotalSize] = 8;
  const std::vector<Record> first = {{Guid{1}, {{a, info}}, {{a, {Guid{7}}}, {b}, {b}}}};
  const std::vector<Record> second = {{Guid{1}, {{a, info}}, {{c}, {a, {Guid{8}, Guid{7}}}}}, {Guid{2}}};
  const MergedProfile merged = MergeFiles(
      {WriteIndexed(DraftOf(first, Schema::HotCold()), 4), WriteIndexed(DraftOf(second, Schema::HotCold()), 4)});
  EXPECT_THAT(
      RecordsIn(merged.bytes),
      ElementsAre(Record{Guid{1}, {{a, info}, {a, info}}, {{a, {Guid{7}, Guid{8}}}, {b}, {c}}}, Record{Guid{2}}));
  EXPECT_THAT(merged.warnings, IsEmpty());
}

TEST(Merger, WritesV4OnlyForWhatNeedsIt) {
  EXPECT_EQ(MergeFiles({ReadFixture("tiny-llvm22-v4")}).version, 3);
  EXPECT_EQ(MergeFiles({ReadFixture("tiny-llvm16-v0"), ReadFixture("yaml-callees-v4")}).version, 4);
  EXPECT_EQ(MergeFiles({ReadFixture("yaml-data-access-only-v4")}).version, 4);
}

TEST(Merger, NamesWhatTheOutputDoesNotHold) {
  const auto warnings = [](const char* name, const MergePlan& plan) {
    return MergeFiles({ReadFixture(name)}, plan).warnings;
  };
  EXPECT_THAT(warnings("tiny-llvm22-v4-full", {}), IsEmpty());
  EXPECT_THAT(warnings("tiny-llvm16-v0", {.version = 0}), IsEmpty());
  EXPECT_THAT(warnings("tiny-llvm16-v0-pgo", {}), ElementsAre(HasSubstr("PGO counters")));
  EXPECT_THAT(warnings("yaml-callees-v4", {.version = 3}), ElementsAre(HasSubstr("callee GUIDs")));
  EXPECT_THAT(warnings("yaml-data-access-only-v4", {.version = 3}), ElementsAre(HasSubstr("data-access")));
  EXPECT_THAT(warnings("tiny-llvm22-v4-full", {.version = 0}), ElementsAre(HasSubstr("access_histogram_size")));
  EXPECT_THAT(warnings("tiny-llvm22-v3", {.version = 0}), ElementsAre(HasSubstr("clang 16 to 18 crash")));
  EXPECT_THAT(warnings("tiny-llvm22-v4-full", {.schema = Schema::HotCold()}),
              ElementsAre(AllOf(HasSubstr("min_size"), Not(HasSubstr("total_size")))));
}

TEST(Merger, KeepsTheFieldsThatAllInputsShare) {
  const std::string full = ReadFixture("tiny-llvm22-v3-full");
  const std::string brief = ReadFixture("yaml-stacks-v2");
  for (const auto& inputs : {std::vector{full, brief}, std::vector{brief, full}}) {
    const MergedProfile merged = MergeFiles(inputs);
    EXPECT_EQ(ReadLayout(merged.bytes).schema, Schema::HotCold());
    EXPECT_THAT(merged.warnings, ElementsAre(AllOf(HasSubstr("not every input"), HasSubstr("max_lifetime"))));
    const std::vector<Record> records = HeldBy(3, Schema::HotCold(), RecordsIn(full));
    EXPECT_THAT(RecordsIn(merged.bytes), testing::Contains(records.front()));
  }
}

TEST(Merger, AnInputWithoutEntriesCostsNoFields) {
  const std::string full = ReadFixture("tiny-llvm22-v3-full");
  const std::string empty = ReadFixture("yaml-empty-v3");
  EXPECT_EQ(ReadLayout(MergeFiles({full, empty}).bytes).schema, Schema::FirstFields());
  EXPECT_EQ(ReadLayout(MergeFiles({empty, full}).bytes).schema, Schema::FirstFields());
}

TEST(Merger, NeverMakesUpAField) {
  const MergedProfile merged = MergeFiles({ReadFixture("tiny-llvm15-v0")}, {.schema = Schema::HotCold()});
  EXPECT_THAT(ReadLayout(merged.bytes).schema.fields(),
              ElementsAre(Field::kAllocCount, Field::kTotalSize, Field::kTotalLifetime));
  EXPECT_THAT(merged.warnings, testing::Contains(HasSubstr("does not have them: total_lifetime_access_density")));
}

TEST(Merger, AddsUpDataAccessCounts) {
  Draft first;
  first.data_access = {{"table", "a.cpp"}, {{0, false, 5, {{1, 10}}}, {0, true, 1}}, {"usage"}, {9}};
  Draft second;
  second.data_access = {{"b.cpp", "a.cpp", "table"}, {{2, false, ~0ULL, {{0, 3}, {1, 10}}}}, {"usage", ""}, {9, 8}};
  const std::string merged = MergeFiles({WriteIndexed(first, 4), WriteIndexed(second, 4)}).bytes;
  const DataAccess expected = {
      {"table", "a.cpp", "b.cpp"}, {{0, false, ~0ULL, {{1, 10}, {2, 3}}}, {0, true, 1}}, {"usage", ""}, {9, 8}};
  EXPECT_EQ(ReadDataAccess(*ReadLayout(merged).data_access), expected);
}

TEST(Merger, RefusesASmallFileThatExpandsToManyFrames) {
  // Every word of this radix array is both the frame index and the length 16000, so each starts a stack.
  constexpr std::uint32_t kDepth = 16'000;
  constexpr std::uint32_t kStacks = 8'000;
  Stack stack(kDepth + kStacks + 1);
  for (std::uint32_t i = 0; i < stack.size(); ++i) stack[i].column = i;
  Draft draft = DraftOf({{Guid{1}, {}, {{stack}}}}, Schema());
  draft.RecordOf(Guid{1}).calls.resize(kStacks);
  std::string file = WriteIndexed(draft, 3);
  const Layout layout = ReadLayout(file);
  for (std::uint64_t at = layout.radix_array.offset(); at < layout.radix_array.end(); at += 4) {
    std::memcpy(&file[at], &kDepth, 4);
  }
  const std::uint64_t calls = IndexedReader(file).FindRecord(Guid{1})->offset + 16;
  for (std::uint32_t i = 0; i < kStacks; ++i) std::memcpy(&file[calls + 4 * i], &i, 4);
  EXPECT_THAT([&] { MergeFiles({file}); }, FailsWith(ErrorCode::kTooLarge, "expand"));
}

TEST(Merger, AnyChangedByteGivesAReadableFileOrAnError) {
  for (const char* name : {"yaml-data-access-v4", "yaml-empty-stack-v2"}) {
    const std::string good = ReadFixture(name);
    for (std::size_t at = 0; at < good.size(); ++at) {
      std::string damaged = good;
      damaged[at] = static_cast<char>(damaged[at] ^ 0x81);
      std::string output;
      try {
        output = MergeFiles({damaged, good}).bytes;
      } catch (const Error&) {
        continue;
      }
      ASSERT_THAT(RecordsIn(output), Not(IsEmpty())) << name << " at " << at;
    }
  }
}

TEST(ConvertRaw, WithoutABinaryItSaysWhatIsNeeded) {
  const auto convert = [](const char* name) {
    return [name] { ConvertRaw(ReadFile(fmt::format("tests/fixtures/refused/{}.memprofraw", name)), {}, {}, {}); };
  };
  EXPECT_THAT(convert("tiny-llvm22"), FailsWith(ErrorCode::kUnsupported, "holds only addresses"));
  EXPECT_THAT(convert("tiny-llvm22"),
              testing::ThrowsMessage<Error>(testing::ContainsRegex("raw.*build id [0-9a-f]{16}")));
  EXPECT_THAT(convert("tiny-llvm16"), FailsWith(ErrorCode::kUnsupported, "no build id"));
}

}  // namespace
}  // namespace memprofd
