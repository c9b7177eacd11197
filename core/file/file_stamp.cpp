#include "core/file/file_stamp.h"

#include <sys/stat.h>

#include <cerrno>

#include "core/base/error.h"

namespace memprofd {
namespace {

FileStamp StampOf(const struct stat& status) {
  const auto nanoseconds = [](const timespec& time) {
    // Unsigned, since a file's times can be anything.
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
  };
  return {status.st_dev,
          status.st_ino,
          static_cast<std::uint64_t>(status.st_size),
          nanoseconds(status.st_mtim),
          nanoseconds(status.st_ctim),
          S_ISREG(status.st_mode),
          S_ISDIR(status.st_mode),
          {status.st_mode, status.st_uid, status.st_gid, status.st_nlink}};
}

}  // namespace

std::optional<FileStamp> FileStamp::Of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return StampOf(status);
}

FileStamp FileStamp::Of(const Descriptor& file) {
  struct stat status{};
  if (fstat(file.get(), &status) != 0) throw Error::System("examine", "an open file", errno);
  return StampOf(status);
}

bool IsOlderThan(std::int64_t time_ns, std::chrono::nanoseconds age) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return time_ns <= (now - age).count() || time_ns >= (now + age).count();
}

}  // namespace memprofd
