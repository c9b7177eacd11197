#include "core/file/atomic_file.h"

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>

#include "tests/support/errors.h"
#include "tests/support/files.h"

namespace memprofd {
namespace {

namespace fs = std::filesystem;

class AtomicFile : public testing::Test {
 protected:
  AtomicFile() { WriteFile(path_, "old"); }

  void ExpectOnly(const std::string& bytes) const {
    EXPECT_EQ(ReadFile(path_), bytes);
    EXPECT_EQ(std::distance(fs::directory_iterator(directory_.path()), {}), 1);
  }

  ScratchDirectory directory_;
  std::string path_ = directory_ / "out";
};

TEST_F(AtomicFile, ReplacesTheFileAndKeepsItsPermissions) {
  const ScratchDirectory other;
  fs::create_hard_link(path_, other / "reader");
  fs::permissions(path_, fs::perms{0640});
  WriteFileAtomically(path_, "new");
  ExpectOnly("new");
  EXPECT_EQ(ReadFile(other / "reader"), "old");
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms{0640});
}

TEST_F(AtomicFile, FollowsALink) {
  const ScratchDirectory other;
  fs::create_symlink(path_, other / "link");
  WriteFileAtomically(other / "link", "new");
  ExpectOnly("new");
  EXPECT_TRUE(fs::is_symlink(other / "link"));
}

TEST_F(AtomicFile, AFailedWriteLeavesTheOldFile) {
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{4, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &small);
  std::string message;
  try {
    WriteFileAtomically(path_, "more than four bytes");
  } catch (const Error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  EXPECT_EQ(message, "cannot write " + path_ + ": File too large");
  ExpectOnly("old");
}

TEST_F(AtomicFile, AnInterruptLeavesTheOldFile) {
  sigset_t term;
  sigemptyset(&term);
  sigaddset(&term, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &term, nullptr);
  raise(SIGTERM);
  EXPECT_THAT([&] { WriteFileAtomically(path_, "new"); }, FailsWith(ErrorCode::kCancelled, "unchanged"));
  sigwaitinfo(&term, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &term, nullptr);
  ExpectOnly("old");
}

TEST_F(AtomicFile, ErrorsNameTheTarget) {
  const std::string nowhere = directory_ / "missing/out";
  EXPECT_THAT([&] { WriteFileAtomically(nowhere, ""); }, FailsWith(ErrorCode::kSystem, nowhere + ": No such file"));
  EXPECT_THAT([&] { WriteFileAtomically(directory_.path(), ""); }, FailsWith(ErrorCode::kSystem, "Is a directory"));
  ExpectOnly("old");
}

}  // namespace
}  // namespace memprofd
