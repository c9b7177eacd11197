#include "core/format/raw_profile.h"

#include <gmock/gmock.h>

#include <map>

#include "core/format/file_kind.h"
#include "core/import/fork_finder.h"
#include "core/write/byte_writer.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace memprofd {
namespace {

struct RawTestEntry {
  std::uint64_t id = 1;
  std::vector<std::uint64_t> addresses = {0x1010};
  std::map<Field, std::uint64_t> counters;
};

std::string RawDumpBytes(int version, const std::vector<RawTestEntry>& entries, std::uint64_t start = 0x1000) {
  ByteWriter out;
  out.Write(std::array<std::uint64_t, 2>{kRawMagic, static_cast<std::uint64_t>(version)});
  const std::array slots = {out.WriteSlot(), out.WriteSlot(), out.WriteSlot(), out.WriteSlot()};
  out.PointHere(slots[1]);
  out.Write(std::array<std::uint64_t, 4>{1, start, start + 0x1000, 0x800});
  if (version >= 3) out.WriteU64(2);
  out.Write(std::array<char, 32>{'i', 'd'});
  out.PointHere(slots[2]);
  out.WriteU64(entries.size());
  const Schema schema = Schema::FirstFields(version == 1 ? 19 : version <= 3 ? 25 : 27);
  for (RawTestEntry entry : entries) {
    out.WriteU64(entry.id);
    for (const Field field : schema.fields()) {
      out.WriteBytes({reinterpret_cast<const char*>(&entry.counters[field]), TraitsOf(field).bytes});
    }
    if (version < 4) continue;
    out.WriteBytes(std::string(entry.counters[Field::kAccessHistogramSize] * (version == 4 ? 8 : 2), 'h'));
  }
  out.Pad();
  out.PointHere(slots[3]);
  out.WriteU64(entries.size());
  for (const RawTestEntry& entry : entries) {
    out.Write(std::array<std::uint64_t, 2>{entry.id, entry.addresses.size()});
    for (const std::uint64_t address : entry.addresses) out.WriteU64(address);
  }
  out.PointHere(slots[0]);
  return std::move(out).Finish();
}

auto ParsingRaw(std::string bytes) {
  return [bytes = std::move(bytes)] { const RawProfile raw(bytes); };
}

TEST(RawProfile, ReadsEveryVersion) {
  for (int version = 1; version <= 5; ++version) {
    SCOPED_TRACE(version);
    const std::string bytes = RawDumpBytes(version, {{7, {0x1010, 0x1020}, {{Field::kAccessHistogramSize, 3}}},
                                                     {3, {}, {{Field::kTotalSize, 1ULL << 40}}}});
    const RawProfile raw(bytes);
    EXPECT_EQ(raw.version(), version);
    EXPECT_EQ(raw.has_histograms(), version >= 4);
    const RawSegment segment = version >= 3 ? RawSegment{0x1000, 0x2000, 0x800, "id"} : RawSegment{0x1000, 0x2000};
    EXPECT_THAT(raw.dumps(), testing::ElementsAre(testing::ElementsAre(segment)));
    ASSERT_EQ(raw.contexts().size(), 2U);
    EXPECT_EQ(raw.contexts()[0].depth(), 2U);
    EXPECT_EQ(raw.contexts()[0].AddressAt(1), 0x1020U);
    EXPECT_EQ(raw.Get(raw.contexts()[1], Field::kTotalSize), 1ULL << 40);
  }
}

TEST(RawProfile, AddsUpHistogramsAndUnpacksTheCellsOfVersion5) {
  const auto dump = [](std::uint64_t cells) {
    return RawDumpBytes(5, {{7, {0x1010}, {{Field::kAccessHistogramSize, cells}}}});
  };
  constexpr std::uint64_t kCell = 0x868 << 6;  // What the bytes "hh" stand for.
  const std::string both = dump(1) + dump(2);
  EXPECT_THAT(RawProfile(both).histograms().at(0).cells, testing::ElementsAre(2 * kCell, kCell));
  for (const std::size_t cells : {kMaxHistogramCells, kMaxHistogramCells + 1}) {
    const std::string bytes = dump(cells);
    const AccessHistogram histogram = RawProfile(bytes).histograms().at(0);
    EXPECT_EQ(histogram.cells.size(), kMaxHistogramCells);
    EXPECT_EQ(histogram.is_truncated, cells > kMaxHistogramCells);
  }
}

TEST(RawProfile, FoldsTheDumpsOfOneProcess) {
  using enum Field;
  const RawTestEntry first{.counters = {{kAllocCount, UINT32_MAX},
                                        {kTotalSize, 10},
                                        {kMinSize, 4},
                                        {kMaxSize, 6},
                                        {kDeallocTimestamp, 50},
                                        {kAllocCpuId, 1},
                                        {kNumMigratedCpu, 2}}};
  const RawTestEntry later{.counters = {{kAllocCount, 1},
                                        {kTotalSize, 9},
                                        {kMinSize, 9},
                                        {kMaxSize, 9},
                                        {kAllocTimestamp, 40},
                                        {kDeallocTimestamp, 60},
                                        {kNumMigratedCpu, 5}}};
  const std::string bytes = RawDumpBytes(5, {first}) + RawDumpBytes(5, {{.id = 2}, later});
  const RawProfile raw(bytes);
  ASSERT_EQ(raw.contexts().size(), 2U);
  const std::map<Field, std::uint64_t> expected = {
      {kAllocCount, UINT32_MAX}, {kTotalSize, 19},        {kMinSize, 4},          {kMaxSize, 9},
      {kAllocTimestamp, 40},     {kDeallocTimestamp, 60}, {kAllocCpuId, 0},       {kNumMigratedCpu, 2},
      {kNumLifetimeOverlaps, 1}, {kNumSameAllocCpu, 0},   {kNumSameDeallocCpu, 1}};
  for (const auto& [field, value] : expected)
    EXPECT_EQ(raw.Get(raw.contexts()[0], field), value) << TraitsOf(field).name;
}

TEST(RawProfile, KeepsJoinedRunsApart) {
  for (const std::string& other : {RawDumpBytes(5, {{}}, 0x500), RawDumpBytes(5, {{1, {0x1020}}})}) {
    const std::string bytes = RawDumpBytes(5, {{}}) + other;
    const RawProfile raw(bytes);
    ASSERT_EQ(raw.contexts().size(), 2U);
    EXPECT_EQ(raw.contexts()[1].dump, 1U);
  }
}

TEST(RawProfile, ACutAtAnyLengthIsReportedAsThat) {
  const std::string dump = RawDumpBytes(4, {{}});
  for (std::size_t length = 1; length < 2 * dump.size(); ++length) {
    if (length == dump.size()) continue;
    ASSERT_THAT(ParsingRaw((dump + dump).substr(0, length)), FailsWith(ErrorCode::kCorrupt, "cut short")) << length;
  }
}

TEST(RawProfile, SkipsLogTextAroundItsDumps) {
  const std::string dump = RawDumpBytes(5, {{.counters = {{Field::kTotalSize, 7}}}});
  // The second byte of the letter is the first of a dump.
  const std::string log = "==1==MemProfiler: /home/\xc4\x81\r\n" + std::string(9000, '.') + "\n";
  const std::vector<std::string> files = {log + dump + dump, dump + log + dump, dump + dump + log};
  for (const std::string& bytes : files) {
    EXPECT_EQ(Identify(bytes), FileKind::kRaw);
    const RawProfile raw(bytes);
    EXPECT_EQ(raw.Get(raw.contexts().at(0), Field::kTotalSize), 14U);
    EXPECT_EQ(raw.log_text_bytes(), log.size());
  }
  EXPECT_EQ(Identify(log), FileKind::kRuntimeLog);
  EXPECT_THAT(ParsingRaw(log + dump.substr(0, 60)), FailsWith(ErrorCode::kCorrupt, "cut short"));
}

TEST(ForkFinder, GoesByRandomAddressesOrElseBySharedAllocations) {
  const auto relatives = [](const std::vector<std::pair<std::uint64_t, std::uint64_t>>& starts_and_times) {
    ForkFinder finder;
    for (const auto& [start, time] : starts_and_times) {
      const std::string bytes = RawDumpBytes(5, {{.counters = {{Field::kAllocTimestamp, time}}}}, start);
      finder.Add(RawProfile(bytes));
    }
    return finder.relatives();
  };
  EXPECT_EQ(relatives({{0x55a2dcf32000, 5}, {0x55a2dcf32000, 6}, {0x560307979000, 5}, {0x55a2dcf32000, 7}}), 2U);
  for (const std::uint64_t fixed : {0x555555554000ULL, 0x400000ULL}) {
    EXPECT_EQ(relatives({{fixed, 5}, {fixed, 6}, {fixed, 0}, {fixed, 0}}), 0U);
    EXPECT_EQ(relatives({{fixed, 5}, {fixed, 6}, {fixed, 5}}), 1U);
  }
}

TEST(RawProfile, DamageIsNamed) {
  const std::string dump = RawDumpBytes(5, {{}});
  const auto with_byte = [&](std::size_t at, char value) {
    return ParsingRaw(std::string(dump).replace(at, 1, 1, value));
  };
  EXPECT_THAT(with_byte(8, 6), FailsWith(ErrorCode::kUnsupported, "raw version 6"));
  EXPECT_THAT(with_byte(48, 0), FailsWith(ErrorCode::kCorrupt, "there are none"));
  EXPECT_THAT(with_byte(80, 33), FailsWith(ErrorCode::kCorrupt, "build id of 33 bytes"));
  EXPECT_THAT(with_byte(128, 9), FailsWith(ErrorCode::kCorrupt, "stack 9 is not in the dump"));
  EXPECT_THAT(ParsingRaw(dump + "\1\2 is not text"), FailsWith(ErrorCode::kCorrupt, "no dump starts here"));
  EXPECT_THAT(ParsingRaw(dump + RawDumpBytes(4, {})), FailsWith(ErrorCode::kUnsupported, "two files"));
  EXPECT_THAT(ParsingRaw(RawDumpBytes(5, {{1, {1}}, {1, {2}}})),
              FailsWith(ErrorCode::kCorrupt, "two different stacks"));
}

TEST(RawProfile, AnyChangedByteOfARealDumpParsesOrIsAnError) {
  const std::string good = ReadFile("tests/fixtures/refused/tiny-llvm22.memprofraw");
  int refused = 0;
  for (std::size_t at = 0; at < good.size(); ++at) {
    std::string bytes = good;
    bytes[at] = static_cast<char>(~bytes[at]);
    try {
      const RawProfile raw(bytes);
      for (const RawContext& context : raw.contexts())
        ASSERT_LE(context.address_bytes.end(), std::string_view(bytes).end());
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace memprofd
