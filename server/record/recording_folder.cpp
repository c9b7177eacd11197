#include "server/record/recording_folder.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "core/base/error.h"

namespace memprofd::record {
namespace {

using namespace std::chrono_literals;

// For a process that is stopped, say. Its dump is then an earlier one.
constexpr auto kAnswerTimeout = 10min;

// A process that has died keeps its number until its parent reaps it.
bool IsRunning(pid_t pid) {
  if (pid <= 0 || kill(pid, 0) != 0) return false;
  const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  pollfd death{.fd = process.get(), .events = POLLIN};
  return poll(&death, 1, 0) <= 0;
}

}  // namespace

RecordingFolder RecordingFolder::Create() {
  const char* const variable = std::getenv("TMPDIR");
  const std::filesystem::path parent =
      std::filesystem::absolute(variable != nullptr && *variable != 0 ? variable : "/tmp");
  const auto refusal = [&](int number) {
    return Error(ErrorCode::kSystem, fmt::format("{}; name another place with TMPDIR",
                                                 Error::System("make a folder in", parent.string(), number).what()));
  };
  std::string root = parent / "memprofd-record-XXXXXX";
  if (mkdtemp(root.data()) == nullptr) throw refusal(errno);
  // Only the owner gets past the root. A process that becomes another user has the inner folder open by then.
  const std::string shared = root + "/dumps";
  mkdir(shared.c_str(), 0);
  chmod(shared.c_str(), 0777);
  const Descriptor board(open((shared + "/" + kBoardFile).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  // With a hole in the file, a full disk would be SIGBUS in the program.
  if (const int failure = board.is_open() ? posix_fallocate(board.get(), 0, sizeof(Board)) : errno) {
    std::filesystem::remove_all(root);
    throw refusal(failure);
  }
  return RecordingFolder(root);
}

RecordingFolder::RecordingFolder(std::filesystem::path root)
    : root_(std::move(root)), board_file_(open((shared() / kBoardFile).c_str(), O_RDWR | O_CLOEXEC)) {
  if (!board_file_.is_open() || lseek(board_file_.get(), 0, SEEK_END) != sizeof(Board)) {
    Fail(ErrorCode::kUnsupported, "{} is not a folder that a recording by this user and version kept", root_.string());
  }
  void* const board = mmap(nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, board_file_.get(), 0);
  if (board == MAP_FAILED) throw Error::System("map a file in", root_.string(), errno);
  board_.reset(static_cast<Board*>(board));
}

void RecordingFolder::Unmap::operator()(Board* board) const { munmap(board, sizeof(Board)); }

std::filesystem::path RecordingFolder::FileOf(std::size_t slot, const char* ending) const {
  return shared() / (std::to_string(slot) + ending);
}

std::span<const ProcessSlot> RecordingFolder::processes() const {
  return std::span(board_->slots).first(std::min(board_->process_count.load(), kMaxProcesses));
}

std::uint32_t RecordingFolder::processes_past_limit() const {
  return std::max(board_->process_count.load(), kMaxProcesses) - kMaxProcesses;
}

bool RecordingFolder::HasSnapshot() const {
  for (std::size_t slot = 0; slot < processes().size(); ++slot) {
    if (exists(FileOf(slot, kLatestDump))) return true;
  }
  return false;
}

bool RecordingFolder::IsInUse() const {
  if (flock(board_file_.get(), LOCK_EX | LOCK_NB) != 0) return true;
  flock(board_file_.get(), LOCK_UN);
  return false;
}

void RecordingFolder::TakeSnapshots() const {
  const std::uint32_t request = ++board_->requests;
  syscall(SYS_futex, &board_->requests, FUTEX_WAKE, INT_MAX);
  const auto deadline = std::chrono::steady_clock::now() + kAnswerTimeout;
  for (const ProcessSlot& process : processes()) {
    while (process.answered < request && !process.has_ended && IsRunning(process.pid)) {
      if (std::chrono::steady_clock::now() > deadline) {
        Fail(ErrorCode::kUnavailable, "process {} has taken no snapshot in {} minutes; continue it if it is stopped",
             process.pid.load(), kAnswerTimeout.count());
      }
      std::this_thread::sleep_for(5ms);
    }
  }
}

void RecordingFolder::Remove() const {
  // The root may have been named by the user, so it goes only if nothing else is in it.
  std::error_code ignored;
  std::filesystem::remove_all(shared(), ignored);
  std::filesystem::remove(root_, ignored);
}

}  // namespace memprofd::record
