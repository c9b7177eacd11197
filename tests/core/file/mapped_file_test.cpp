#include "core/file/mapped_file.h"

#include <gmock/gmock.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <zlib.h>

#include <fstream>

#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace {
std::optional<std::uint32_t> pretended_file_system;
}

// Replaces the C library's in this program, since a test cannot mount a network file system.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int fstatfs(int descriptor, struct statfs* status) noexcept {
  const auto result = static_cast<int>(syscall(SYS_fstatfs, descriptor, status));
  if (pretended_file_system) status->f_type = *pretended_file_system;
  return result;
}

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

TEST_F(MappedFileTest, OnlyAFileOnANetworkIsCopiedByDefault) {
  pretended_file_system = EXT4_SUPER_MAGIC;
  EXPECT_FALSE(MappedFile(path_).is_private());
  for (const std::uint32_t type : {0x6969U /* NFS */, 0xfe534d42U /* SMB2 */, 0x65735546U /* FUSE */}) {
    pretended_file_system = type;
    WriteFile(path_, old_bytes_);
    EXPECT_FALSE(MappedFile(path_, {.as_stored = true}).is_private());
    const MappedFile file(path_);
    WriteFile(path_, "new");
    EXPECT_TRUE(file.IsIntact() && file.bytes() == old_bytes_) << type;
  }
  pretended_file_system.reset();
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
