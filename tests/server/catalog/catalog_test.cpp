#include "server/catalog/catalog.h"

#include <gmock/gmock.h>

#include <future>

#include "core/write/indexed_writer.h"
#include "server/catalog/series.h"
#include "tests/core/write/test_profiles.h"
#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace memprofd {
namespace {

using testing::ElementsAre;

class CatalogTest : public testing::Test {
 protected:
  // Replaces the file by a rename. Its time is the given hour of a day long past.
  void Put(const std::string& file_name, std::string_view bytes, int hour = 0) const {
    WriteFile(folder_ / ".new", bytes);
    std::filesystem::last_write_time(folder_ / ".new", day_ + std::chrono::hours(hour));
    std::filesystem::rename(folder_ / ".new", folder_ / file_name);
  }

  // One context of `main`, with this many bytes.
  static std::string ProfileOfSize(std::uint64_t size) {
    MemInfo info;
    info[Field::kAllocCount] = 1;
    info[Field::kTotalSize] = size;
    return WriteIndexed(DraftOf({{GuidOf("main"), {{{{GuidOf("main")}}, info}}}}, Schema::HotCold()), 4);
  }

  static std::uint64_t SizeIn(const Generation& generation) {
    return generation.profile().Contexts().ObservationsOf(ContextIndex{})[0].total_size;
  }

  Catalog& Open(const std::string& argument) {
    settings_.profiles = {argument};
    return catalog_.emplace(settings_, Progress());
  }

  void Reload() {
    const auto done = std::make_shared<std::promise<void>>();
    catalog_->RequestReload([done] { done->set_value(); });
    ASSERT_EQ(done->get_future().wait_for(std::chrono::seconds(60)), std::future_status::ready);
  }

  std::vector<std::string> States() const {
    std::vector<std::string> states;
    for (const ProfileStatus& status : catalog_->List())
      states.push_back(fmt::format("{} {}", status.name, status.state()));
    return states;
  }

  const std::filesystem::file_time_type day_ = std::filesystem::file_time_type::clock::now() - std::chrono::hours(48);
  const ScratchDirectory folder_;
  const std::string app_ = folder_ / "app.memprofdata";
  Settings settings_{.poll_interval = std::chrono::hours(1)};
  std::optional<Catalog> catalog_;
};

TEST_F(CatalogTest, ANamedFileHasToOpenAtOnce) {
  EXPECT_THAT([&] { Open(app_); }, FailsWith(ErrorCode::kSystem, app_));
  Put("app.memprofdata", ProfileOfSize(1));
  Catalog& catalog = Open(app_);
  EXPECT_THAT(States(), ElementsAre("app ready"));
  EXPECT_EQ(catalog.Acquire(""), catalog.Acquire("app"));
  EXPECT_THAT([&] { catalog.Acquire("other"); }, FailsWith(ErrorCode::kNotFound, "'other'"));
}

TEST_F(CatalogTest, ADirectoryOpensOnUseAndDefaultsToItsNewestGoodProfile) {
  Put("a.memprofdata", ProfileOfSize(1), 2);
  Put("b.memprofdata", ProfileOfSize(2), 1);
  Put("c.memprofdata", "damaged", 3);
  Put("notes.txt", "no profile", 4);
  Catalog& catalog = Open(folder_.path());
  EXPECT_THAT(States(), ElementsAre("a closed", "b closed", "c closed"));
  EXPECT_EQ(SizeIn(*catalog.Acquire("")), 1U);
  EXPECT_THROW(catalog.Acquire("c"), Error);
  EXPECT_THAT(States(), ElementsAre("a ready", "b closed", "c failed"));
}

TEST_F(CatalogTest, AReloadLeavesTheOldGenerationToItsHolders) {
  Put("app.memprofdata", ProfileOfSize(1));
  Open(app_).Watch();
  const auto old = catalog_->Acquire("app");
  Put("app.memprofdata", ProfileOfSize(2), 1);
  Reload();
  EXPECT_EQ(SizeIn(*catalog_->Acquire("app")), 2U);
  EXPECT_EQ(SizeIn(*old), 1U);
  EXPECT_TRUE(old->IsIntact());
}

TEST_F(CatalogTest, ABadReplacementLeavesTheOldProfileServed) {
  Put("app.memprofdata", ProfileOfSize(1));
  Open(app_).Watch();
  Put("app.memprofdata", "damaged", 1);
  Reload();
  EXPECT_THAT(States(), ElementsAre("app degraded"));
  EXPECT_EQ(SizeIn(*catalog_->Acquire("app")), 1U);
  EXPECT_EQ(catalog_->reloads().failed, 1U);
  Put("app.memprofdata", ProfileOfSize(3), 2);
  Reload();
  EXPECT_THAT(States(), ElementsAre("app ready"));
}

TEST_F(CatalogTest, ASidecarGivesNamesFromWhenItAppears) {
  Put("app.memprofdata", ProfileOfSize(1));
  Open(app_).Watch();
  EXPECT_EQ(catalog_->Acquire("app")->AwaitNames(), nullptr);
  Put("app.symbols.json", R"({"format":"memprofd-symbols","version":1,"functions":[{"symbol":"main"}]})");
  Reload();
  const auto generation = catalog_->Acquire("app");
  ASSERT_NE(generation->AwaitNames(), nullptr);
  EXPECT_EQ(generation->AwaitNames()->fit().resolved, 1U);
}

TEST_F(CatalogTest, TheLeastRecentlyUsedProfileIsClosedAndOpensAgain) {
  for (const char* name : {"a", "b", "c"}) Put(std::string(name) + ".memprofdata", ProfileOfSize(name[0]));
  settings_.max_open_profiles = 2;
  Catalog& catalog = Open(folder_.path());
  for (const char* name : {"a", "b", "a", "c"}) catalog.Acquire(name);
  EXPECT_THAT(States(), ElementsAre("a ready", "b closed", "c ready"));
  EXPECT_EQ(SizeIn(*catalog.Acquire("b")), std::uint64_t{'b'});
  EXPECT_THAT(States(), ElementsAre("a closed", "b ready", "c ready"));
}

TEST_F(CatalogTest, ASeriesGoesByTimeOrByTheNumbersInNames) {
  Put("n10.memprofdata", ProfileOfSize(1), 1);
  Put("n9.memprofdata", ProfileOfSize(1), 2);
  Put("other.memprofdata", ProfileOfSize(1), 3);
  Catalog& catalog = Open(folder_.path());
  const auto names = [&](const SeriesQuery& query) {
    std::vector<std::string> found;
    for (const SeriesMember& member : SelectSeries(catalog, query)) found.push_back(member.name());
    return found;
  };
  EXPECT_THAT(names({.pattern = "n*"}), ElementsAre("n10", "n9"));
  EXPECT_THAT(names({.pattern = "n*", .is_by_name = true}), ElementsAre("n9", "n10"));
  EXPECT_THAT(names({.last = 1}), ElementsAre("other"));
  EXPECT_EQ(PreviousProfile(catalog, catalog.Require("n9")->source()), "n10");
}

}  // namespace
}  // namespace memprofd
