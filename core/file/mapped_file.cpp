#include "core/file/mapped_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "core/base/error.h"
#include "core/file/private_copy.h"
#include "core/file/read_intact.h"

namespace memprofd {
namespace {

using std::chrono::milliseconds;

// File times move in ticks of up to 10 ms, and a second write within one tick would leave the stamp as it is.
constexpr milliseconds kClockTick{12};
constexpr milliseconds kQuietWhenUnknown{300};
constexpr milliseconds kQuietWithWriter{1000};

Descriptor OpenForReading(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file.is_open()) {
    const int cause = errno;
    Fail(ErrorCode::kSystem, "cannot open the file: {}; check {}", std::generic_category().message(cause),
         cause == EACCES   ? "its permissions"
         : cause == EMFILE ? "the limit on open files"
                           : "the path");
  }
  if (const FileStamp stamp = FileStamp::Of(file); !stamp.is_regular) {
    Fail(ErrorCode::kUnsupported, "{}",
         stamp.is_directory ? "this is a directory; name a file in it"
                            : "this is a pipe or a device, which cannot be mapped; save it to a file first");
  }
  return file;
}

// There, another machine's write changes mapped pages before the file's stamp shows it. FUSE counts, since it may
// stand for sshfs or an object store.
bool IsOnNetworkFileSystem(const Descriptor& file) {
  static constexpr auto kTypes = std::to_array<std::uint32_t>({
      NFS_SUPER_MAGIC, SMB_SUPER_MAGIC, AFS_SUPER_MAGIC, AFS_FS_MAGIC, CODA_SUPER_MAGIC, OCFS2_SUPER_MAGIC, V9FS_MAGIC,
      0xff534d42,  // CIFS
      0xfe534d42,  // SMB2
      0x00c36400,  // Ceph
      0x65735546,  // FUSE
      0x01161970,  // GFS2
      0x0bd00bd0,  // Lustre
      0x47504653,  // GPFS
      0x19830326,  // BeeGFS
      0x786f4256,  // VirtualBox's shared folders
  });
  struct statfs status{};
  return fstatfs(file.get(), &status) == 0 &&
         std::ranges::count(kTypes, static_cast<std::uint32_t>(status.f_type)) != 0;
}

// How long the file must have been unchanged before it counts as complete. A read lease is granted only when nobody has
// the file open for writing, and only to its owner.
milliseconds QuietTimeFor(const Descriptor& file) {
  fcntl(file.get(), F_SETSIG, SIGURG);  // A writer's open() signals the holder; this signal is ignored by default.
  if (fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN ? kQuietWithWriter : kQuietWhenUnknown;
  fcntl(file.get(), F_SETLEASE, F_UNLCK);
  return kClockTick;
}

FileStamp AwaitQuiet(const Descriptor& file, milliseconds timeout, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + timeout + 2 * kClockTick;
  for (;;) {
    const FileStamp stamp = FileStamp::Of(file);
    // The change time also moves with `chmod` and a rename, which need no such wait.
    if (IsOlderThan(stamp.changed_ns, kClockTick) && IsOlderThan(stamp.modified_ns, QuietTimeFor(file))) return stamp;
    ThrowIfStopped(stop);
    if (std::chrono::steady_clock::now() >= deadline) {
      Fail(ErrorCode::kUnavailable, "the file is being written; try again when that has finished");
    }
    std::this_thread::sleep_for(kClockTick / 4);
  }
}

}  // namespace

MappedFile::MappedFile(std::string path, const MappingOptions& options)
    : file_(OpenForReading(path)), version_(std::move(path), AwaitQuiet(file_, options.timeout, options.stop)) {
  mapping_.emplace(file_, stamp().size);
  if (options.as_stored) return;
  const bool unpacks = IsGzipped(bytes());
  if (!unpacks && !options.private_copy && !IsOnNetworkFileSystem(file_)) return;
  const Descriptor copy = ReadIntact(*this, [&] {
    if (!unpacks) return CopyToPrivateFile(file_, options.stop);
    if (options.check_start != nullptr) options.check_start(UnpackStart(bytes()));
    return UnpackToPrivateFile(bytes(), options.max_unpacked_bytes, options.stop);
  });
  mapping_.emplace(copy, FileStamp::Of(copy).size);
  file_ = Descriptor();
}

bool MappedFile::HasWriter() const { return QuietTimeFor(file_) == kQuietWithWriter; }

bool MappedFile::IsIntact() const {
  if (mapping_->IsPoisoned() || (!is_private() && !version_.Matches(FileStamp::Of(file_)))) was_seen_changed_ = true;
  return !was_seen_changed_;
}

void MappedFile::RequireIntact() const {
  if (!IsIntact()) Fail(ErrorCode::kUnavailable, "the file was rewritten while it was read; try again");
}

}  // namespace memprofd
