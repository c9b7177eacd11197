#include "core/import/capture_import.h"

#include <gmock/gmock.h>

#include "core/index/profile.h"

namespace memprofd {
namespace {

// One stack in a library whose file is gone.
Capture CaptureOf(const BlockStatistics& blocks) {
  return {.run = {.command = {"app"}},
          .modules = {{.path = "/gone/libapp.so"}},
          .calls = {{}, {.module = 0, .address = 0x1234}},
          .frames = {{}, {.call = 1}},
          .contexts = {{.blocks = blocks, .frame = 1}}};
}

TEST(ImportCapture, MoreBlocksThanLlvmCanCountKeepTheirTotals) {
  constexpr std::uint64_t kCount = 10'000'000'001;
  const ImportedCapture imported = ImportCapture(
      CaptureOf({.count = kCount, .size = {7 * kCount, 7, 5ULL << 30}, .temporary_count = kCount - 1, .live_count = 1}),
      {}, {});
  const Profile profile(imported.profile);
  ASSERT_EQ(profile.Contexts().size(), 1);
  EXPECT_EQ(profile.Contexts().observation_count(), 3);
  const Totals& totals = *profile.standing_totals();
  EXPECT_EQ(totals[Metric::kAllocCount], kCount);
  EXPECT_EQ(totals[Metric::kTotalSize], 7 * kCount);
  EXPECT_EQ(totals[Metric::kTemporaryCount], kCount - 1);
  EXPECT_EQ(totals[Metric::kLiveCount], 1);
}

TEST(ImportCapture, AModuleThatCannotBeReadCostsOnlyItsNames) {
  const ImportedCapture imported = ImportCapture(CaptureOf({.count = 1, .size = {7, 7, 7}}), {}, {});
  EXPECT_THAT(imported.symbols.functions(),
              testing::ElementsAre(testing::Field(&FunctionSymbol::name, "libapp.so+0x1234")));
  EXPECT_THAT(imported.warnings, testing::ElementsAre(testing::HasSubstr("/gone/libapp.so")));
}

}  // namespace
}  // namespace memprofd
