#include "server/record/preload/folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

namespace memprofd::record {
namespace {

// Above those that programs count on, and below the usual limit.
constexpr int kLowestKeptDescriptor = 900;

constinit PathText folder_path;
// The path is no use after chroot or setuid. But the program may close this, and use the number again.
long kept_folder = -1;
ino_t folder_inode = 0;

PathText PathInFolder(const char* name) { return PathText(folder_path) << "/" << name; }

long OpenFolder() { return SystemCall(SYS_open, folder_path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC); }

ino_t InodeOf(long descriptor) {
  struct stat status{};
  SystemCall(SYS_fstat, descriptor, &status);
  return status.st_ino;
}

}  // namespace

Board* JoinFolder(const char* path) {
  folder_path << path;
  const long file = SystemCall(SYS_open, PathInFolder(kBoardFile).c_str(), O_RDWR | O_CLOEXEC);
  if (file < 0) return nullptr;
  SystemCall(SYS_flock, file, LOCK_SH);
  const long board = SystemCall(SYS_mmap, nullptr, sizeof(Board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  SystemCall(SYS_close, file);
  if (board < 0) return nullptr;

  const long folder = OpenFolder();
  folder_inode = InodeOf(folder);
  kept_folder = SystemCall(SYS_fcntl, folder, F_DUPFD_CLOEXEC, kLowestKeptDescriptor);
  SystemCall(SYS_close, folder);
  return reinterpret_cast<Board*>(board);  // NOLINT(performance-no-int-to-ptr)
}

PathText RuntimeLogPath() {
  // Newer runtimes expand "%p" and the like, and older ones know no escape.
  for (const char* at = folder_path.c_str(); kept_folder >= 0 && *at != '\0'; ++at) {
    if (*at == '%')
      return PathText() << "/proc/self/fd/" << static_cast<std::uint32_t>(kept_folder) << "/" << kRuntimeLogPrefix;
  }
  return PathInFolder(kRuntimeLogPrefix);
}

long KeepOnlyFolder() {
  const bool is_kept = InodeOf(kept_folder) == folder_inode;
  if (is_kept) SystemCall(SYS_dup2, kept_folder, 0);
  SystemCall(SYS_close_range, is_kept ? 1 : 0, UINT_MAX, 0);
  return is_kept ? 0 : OpenFolder();
}

void SaveMaps(long folder, std::uint32_t slot, const char* ending) {
  const long maps = SystemCall(SYS_open, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (maps < 0) return;
  const PathText partial = PathText() << slot << ".maps.partial";
  const long copy =
      SystemCall(SYS_openat, folder, partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
  std::array<char, 4096> buffer;
  long count = 0;
  do {
    count = SystemCall(SYS_read, maps, buffer.data(), buffer.size());
  } while (count > 0 && SystemCall(SYS_write, copy, buffer.data(), count) == count);
  if (count == 0) SystemCall(SYS_renameat, folder, partial.c_str(), folder, (PathText() << slot << ending).c_str());
  SystemCall(SYS_close, copy);
  SystemCall(SYS_close, maps);
}

void SaveFirstMaps(std::uint32_t slot) {
  const long folder = OpenFolder();
  SaveMaps(folder, slot, kFirstMaps);
  SystemCall(SYS_close, folder);
}

}  // namespace memprofd::record
