#include "core/file/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <optional>
#include <random>
#include <vector>

#include "core/base/error.h"
#include "core/base/signal_set.h"
#include "core/base/text.h"
#include "core/file/descriptor.h"

namespace memprofd {
namespace {

constexpr std::array kInterrupts = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
constexpr std::size_t kBytesBetweenInterruptChecks = 16 << 20;
constexpr int kMaxLinkDepth = 40;

// Delays the signals that would end the process while a temporary file exists.
class HeldSignals {
 public:
  HeldSignals() {
    sigset_t held = SignalSetOf(kInterrupts);
    sigaddset(&held, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &held, &before_);
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    // A file size limit is reported through EFBIG instead.
    const sigset_t file_size = SignalSetOf({SIGXFSZ});
    const timespec at_once{};
    sigtimedwait(&file_size, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

  static void ThrowIfInterrupted(const std::string& path) {
    sigset_t pending;
    sigpending(&pending);
    for (const int number : kInterrupts) {
      // A blocked signal is pending even if it is ignored, as SIGHUP is under nohup.
      struct sigaction action{};
      sigaction(number, nullptr, &action);
      if (sigismember(&pending, number) == 1 && action.sa_handler != SIG_IGN) {
        Fail(ErrorCode::kCancelled, "interrupted; {} is unchanged", path);
      }
    }
  }

 private:
  sigset_t before_{};
};

// `shown_path` is the name that the user gave.
class OutputDescriptor {
 public:
  OutputDescriptor(const std::filesystem::path& path, int flags, const std::string& shown_path)
      : descriptor_(open(path.c_str(), flags | O_WRONLY | O_CLOEXEC, 0666)), shown_path_(shown_path) {
    Check(get());
  }

  int get() const { return descriptor_.get(); }

  void Check(std::int64_t result) const {
    if (result < 0) throw Error::System("write", shown_path_, errno);
  }

  void Write(std::string_view bytes) const {
    for (std::size_t at = 0; at < bytes.size(); at += kBytesBetweenInterruptChecks) {
      HeldSignals::ThrowIfInterrupted(shown_path_);
      Check(WriteAll(get(), bytes.substr(at, kBytesBetweenInterruptChecks)) ? 0 : -1);
    }
  }

 private:
  Descriptor descriptor_;
  const std::string& shown_path_;
};

// Unlike `canonical`, this also follows a link to a file that does not exist yet.
std::filesystem::path FollowLinks(const std::string& path) {
  std::filesystem::path target = path;
  for (int depth = 0; depth < kMaxLinkDepth; ++depth) {
    std::error_code not_a_link;
    const std::filesystem::path next = std::filesystem::read_symlink(target, not_a_link);
    if (not_a_link) return target;
    target = target.parent_path() / next;
  }
  throw Error::System("write", path, ELOOP);
}

// Replacing the file behind such a name would lose what else is written to it, as with `>> log`.
std::optional<int> DescriptorNamed(std::string_view path) {
  if (path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  const std::string_view folder = path.substr(0, path.rfind('/') + 1);
  if (folder != "/dev/fd/" && folder != "/proc/self/fd/") return std::nullopt;
  return ParseWhole<int>(path.substr(folder.size()));
}

}  // namespace

void WriteFilesAtomically(std::initializer_list<FileContent> files) {
  struct Staged {
    std::filesystem::path temporary;
    std::filesystem::path target;
    const std::string* shown_path;
  };
  std::vector<Staged> staged;
  std::optional<HeldSignals> held;
  try {
    for (const auto& [path, bytes] : files) {
      if (const std::optional<int> open_already = DescriptorNamed(path)) {
        if (!WriteAll(*open_already, bytes)) throw Error::System("write", path, errno);
        continue;
      }
      struct stat old{};
      const bool exists = stat(path.c_str(), &old) == 0;
      if (exists && !S_ISREG(old.st_mode)) {
        OutputDescriptor(path, 0, path).Write(bytes);
        continue;
      }
      const std::filesystem::path target = FollowLinks(path);
      // Hidden and without a profile's extension, so that a daemon watching the directory passes over it.
      const std::filesystem::path temporary =
          target.parent_path() / fmt::format(".memprofd-{}-{:08x}.tmp", getpid(), std::random_device()());
      if (!held) held.emplace();
      const OutputDescriptor file(temporary, O_CREAT | O_EXCL, path);
      staged.push_back({temporary, target, &path});
      // Some file systems have no permissions, which is no reason to fail.
      if (exists) fchmod(file.get(), old.st_mode & 0777);
      file.Write(bytes);
      file.Check(fsync(file.get()));
      HeldSignals::ThrowIfInterrupted(path);
    }
    for (const auto& [temporary, target, shown_path] : staged) {
      if (rename(temporary.c_str(), target.c_str()) != 0) throw Error::System("write", *shown_path, errno);
    }
  } catch (...) {
    for (const Staged& file : staged) unlink(file.temporary.c_str());
    throw;
  }
}

}  // namespace memprofd
