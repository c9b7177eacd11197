#include "core/file/mapped_file.h"

#include <gmock/gmock.h>
#include <sys/mman.h>
#include <zlib.h>

#include <fstream>

#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace memprofd {
namespace {

class MappedFileTest : public testing::Test {
 protected:
  MappedFileTest() { WriteFile(path_, old_bytes_); }

  const ScratchDirectory directory_;
  const std::string path_ = directory_ / "file";
  const std::string old_bytes_ = std::string(1 << 18, 'a');
};

TEST_F(MappedFileTest, TruncationUnderTheMappingReadsAsZerosAndIsNoticed) {
  const MappedFile file(path_);
  EXPECT_TRUE(file.IsIntact());
  WriteFile(path_, "");
  EXPECT_EQ(file.bytes(), std::string(old_bytes_.size(), '\0'));
  EXPECT_THAT([&] { file.RequireIntact(); }, FailsWith(ErrorCode::kUnavailable, "rewritten"));
}

TEST_F(MappedFileTest, ARewriteThatKeepsSizeAndTimeIsNoticed) {
  const MappedFile file(path_);
  const auto modified = std::filesystem::last_write_time(path_);
  WriteFile(path_, std::string(old_bytes_.size(), 'b'));
  std::filesystem::last_write_time(path_, modified);
  EXPECT_FALSE(file.IsIntact());

  // Losing its name, which also changes a file's stamp, does not excuse that.
  std::filesystem::remove(path_);
  EXPECT_FALSE(file.IsIntact());
}

TEST_F(MappedFileTest, AnotherModeOrLinkIsNoRewrite) {
  const MappedFile file(path_);
  std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
  EXPECT_TRUE(file.IsIntact());
  std::filesystem::create_hard_link(path_, directory_ / "link");
  EXPECT_TRUE(file.IsIntact());
}

TEST_F(MappedFileTest, AWatchTellsARewriteFromAnythingElse) {
  const MappedFile file(path_);
  const MappedFile twin(path_);
  file.version().Watch();
  twin.version().Watch();
  std::filesystem::permissions(path_, std::filesystem::status(path_).permissions());
  EXPECT_TRUE(file.IsIntact());

  const auto modified = std::filesystem::last_write_time(path_);
  WriteFile(path_, std::string(old_bytes_.size(), 'b'));
  std::filesystem::last_write_time(path_, modified);
  std::filesystem::permissions(path_, std::filesystem::perms::owner_all);
  EXPECT_FALSE(file.IsIntact());
  EXPECT_FALSE(twin.IsIntact());
}

TEST_F(MappedFileTest, AStopEndsACopy) {
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THAT([&] { MappedFile(path_, {.private_copy = true, .stop = stop.get_token()}); },
              FailsWith(ErrorCode::kCancelled, "cancelled"));
}

TEST_F(MappedFileTest, TheBytesSurviveARenameAndACopySurvivesARewrite) {
  const MappedFile shared(path_);
  WriteFile(directory_ / "new", "new");
  std::filesystem::rename(directory_ / "new", path_);
  const MappedFile copy(path_, {.private_copy = true});
  WriteFile(path_, "");
  EXPECT_TRUE(shared.IsIntact() && shared.bytes() == old_bytes_);
  EXPECT_TRUE(copy.IsIntact() && copy.bytes() == "new");
}

TEST_F(MappedFileTest, AFileThatIsBeingWrittenIsUnavailable) {
  std::ofstream writer(path_);
  writer << "half" << std::flush;
  EXPECT_THAT([&] { MappedFile(path_, {.timeout = {}}); }, FailsWith(ErrorCode::kUnavailable, "being written"));
}

TEST_F(MappedFileTest, UnpacksUpToItsLimit) {
  gzFile packed = gzopen(path_.c_str(), "wb");
  gzwrite(packed, old_bytes_.data(), old_bytes_.size());
  gzclose(packed);
  EXPECT_EQ(MappedFile(path_, {.max_unpacked_bytes = old_bytes_.size()}).bytes(), old_bytes_);
  EXPECT_THAT([&] { MappedFile(path_, {.max_unpacked_bytes = old_bytes_.size() - 1}); },
              FailsWith(ErrorCode::kTooLarge, "262143 bytes"));
}

TEST_F(MappedFileTest, AFaultElsewhereStaysFatal) {
  const MappedFile file(path_);
  const Descriptor empty(memfd_create("empty", 0));
  void* const beyond = mmap(nullptr, 1, PROT_READ, MAP_SHARED, empty.get(), 0);
  EXPECT_DEATH(std::putchar(*static_cast<volatile char*>(beyond)), "");
  munmap(beyond, 1);
}

}  // namespace
}  // namespace memprofd
