#include "core/write/indexed_writer.h"

#include <gmock/gmock.h>

#include <map>
#include <random>

#include "tests/core/write/test_profiles.h"
#include "tests/support/errors.h"

namespace memprofd {
namespace {

// Few distinct values, so that stacks repeat, nest and fork, and extreme ones.
class RandomProfiles {
 public:
  explicit RandomProfiles(unsigned seed) : random_(seed) {}

  Schema NextSchema() {
    const std::uint64_t kind = Below(4);
    if (kind < 2) return kind == 0 ? Schema::HotCold() : Schema::FirstFields();
    std::vector<Field> fields = Schema::FirstFields().fields();
    std::ranges::shuffle(fields, random_);
    fields.resize(Below(kFieldCount + 1));
    return Schema(fields);
  }

  std::vector<Record> NextRecords() {
    std::map<Guid, Record> by_guid;
    for (std::uint64_t left = Below(12); left > 0; --left) {
      Record record{Guid{Value()}};
      record.alloc_sites.resize(Below(5));
      for (AllocSite& site : record.alloc_sites) site = {NextStack(), NextInfo()};
      record.call_sites.resize(Below(4));
      for (CallSite& site : record.call_sites) site = {NextStack(), std::vector<Guid>(Below(3), Guid{Value()})};
      by_guid[record.guid] = record;
    }
    std::vector<Record> records;
    records.reserve(by_guid.size());
    for (const auto& [guid, record] : by_guid) records.push_back(record);
    return records;
  }

 private:
  std::uint64_t Below(std::uint64_t limit) { return random_() % limit; }
  std::uint64_t Value() { return Below(2) == 0 ? Below(3) - 1 : random_(); }

  Stack NextStack() {
    Stack stack(Below(10) == 0 ? Below(100) : Below(6));
    for (Frame& frame : stack) frame = {Guid{Below(2) - 1}, static_cast<std::uint32_t>(Below(2) - 1), 7, Below(9) == 0};
    return stack;
  }

  MemInfo NextInfo() {
    MemInfo info;
    const Schema all = Schema::FirstFields();
    for (const Field field : all.fields()) info[field] = Value() >> (64 - 8 * TraitsOf(field).bytes);
    return info;
  }

  std::mt19937_64 random_;
};

TEST(IndexedWriter, RandomProfilesReadBackInEveryVersionAndSchema) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    RandomProfiles random(seed);
    const Schema schema = random.NextSchema();
    const std::vector<Record> records = random.NextRecords();
    const Draft draft = DraftOf(records, schema);
    for (int version = 0; version <= kNewestVersion; ++version) {
      SCOPED_TRACE(fmt::format("seed {}, V{}", seed, version));
      const std::string file = WriteIndexed(draft, version);
      ASSERT_EQ(ReadLayout(file).version, version);
      ASSERT_EQ(ReadLayout(file).schema, schema);
      ASSERT_EQ(RecordsIn(file), HeldBy(version, schema, records));
      ASSERT_EQ(file, WriteIndexed(DraftOf(records, schema), version));
      CheckBinaryIds(file);
    }
  }
}

TEST(IndexedWriter, UsesAContainerThatTheOldestReaderOfTheVersionTakes) {
  for (int version = 0; version <= kNewestVersion; ++version) {
    EXPECT_EQ(ReadLayout(WriteIndexed(Draft(), version)).container_version, version == 0 ? 8U : 12U);
  }
}

TEST(IndexedWriter, FramesThatShareLlvm19sFrameIdStayApart) {
  const Guid main = GuidOf("main");
  const std::vector<Record> records = {{main, {}, {{{{main, 1, 8}}}, {{{main, 2, 71}}}}}};
  for (int version = 0; version <= 2; ++version) {
    EXPECT_EQ(RecordsIn(WriteIndexed(DraftOf(records, Schema()), version)), records);
  }
}

TEST(IndexedWriter, V2StoresAStackOnce) {
  const Stack stack(50, Frame{Guid{1}});
  const std::vector<Record> records = {{Guid{1}, {{stack}, {stack}}, {{stack}}}, {Guid{2}, {{stack}}}};
  const std::string file = WriteIndexed(DraftOf(records, Schema::HotCold()), 2);
  EXPECT_EQ(HashTable(ReadLayout(file).stack_table, HashTable::KeyLength::kOmitted).size(), 1U);
}

TEST(IndexedWriter, ABucketHoldsUpTo65535Records) {
  Draft draft;
  for (std::uint64_t i = 0; i < 65535; ++i) draft.RecordOf(Guid{i << 32});
  const std::string file = WriteIndexed(draft, 3);
  EXPECT_TRUE(IndexedReader(file).FindRecord(Guid{65534ULL << 32}));
  draft.RecordOf(Guid{65535ULL << 32});
  EXPECT_THAT([&] { WriteIndexed(draft, 3); }, FailsWith(ErrorCode::kTooLarge, "hash bucket"));
}

TEST(IndexedWriter, RefusesToSpellOutBillionsOfFrames) {
  Draft draft = DraftOf({{Guid{1}, {}, {{Stack(kMaxStackDepth)}}}}, Schema());
  draft.RecordOf(Guid{1}).calls.resize(kMaxSpelledOutFrames / kMaxStackDepth + 1);
  EXPECT_THAT([&] { WriteIndexed(draft, 1); }, FailsWith(ErrorCode::kTooLarge, "would spell out"));
  EXPECT_LT(WriteIndexed(draft, 2).size(), 1U << 20);
}

}  // namespace
}  // namespace memprofd
