#include "core/file/mapped_file.h"

#include <fcntl.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "core/file/private_copy.h"
#include "core/file/read_intact.h"
#include "core/format/file_kind.h"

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

// How long the file must have rested before it counts as complete. A read lease is granted only when nobody has the
// file open for writing, and only to its owner.
milliseconds QuietTimeFor(const Descriptor& file) {
  fcntl(file.get(), F_SETSIG, SIGURG);  // A writer's open() signals the holder; this signal is ignored by default.
  if (fcntl(file.get(), F_SETLEASE, F_RDLCK) != 0) return errno == EAGAIN ? kQuietWithWriter : kQuietWhenUnknown;
  fcntl(file.get(), F_SETLEASE, F_UNLCK);
  return kClockTick;
}

FileStamp AwaitQuiet(const Descriptor& file, milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience + 2 * kClockTick;
  for (;;) {
    const FileStamp stamp = FileStamp::Of(file);
    const auto age = std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(stamp.changed_ns);
    // A time far ahead comes from another machine's clock, and says nothing.
    if (std::chrono::abs(age) >= QuietTimeFor(file)) return stamp;
    if (std::chrono::steady_clock::now() >= deadline) {
      Fail(ErrorCode::kUnavailable, "the file is being written; try again when that has finished");
    }
    std::this_thread::sleep_for(kClockTick / 4);
  }
}

}  // namespace

MappedFile::MappedFile(std::string path, const MappingOptions& options)
    : path_(std::move(path)), file_(OpenForReading(path_)), stamp_(AwaitQuiet(file_, options.patience)) {
  mapping_.emplace(file_, stamp_.size);
  const bool is_gzipped = Identify(bytes()) == FileKind::kGzip;
  if (!is_gzipped && !options.private_copy) return;
  const Descriptor copy = ReadIntact(*this, [&] {
    return is_gzipped ? UnpackToPrivateFile(bytes(), options.max_unpacked_bytes) : CopyToPrivateFile(file_);
  });
  mapping_.emplace(copy, FileStamp::Of(copy).size);
  file_ = Descriptor();
}

bool MappedFile::IsIntact() const {
  if (!LooksUnchanged()) was_seen_changed_ = true;
  return !was_seen_changed_;
}

bool MappedFile::LooksUnchanged() const {
  if (mapping_->IsPoisoned()) return false;
  if (is_private()) return true;
  const FileStamp now = FileStamp::Of(file_);
  if (now.size != stamp_.size || now.modified_ns != stamp_.modified_ns) return false;
  if (now.changed_ns == stamp_.changed_ns) return true;
  // Either the file lost its name, or it was written and its time set back, as `cp -p` does.
  const std::optional<FileStamp> at_path = FileStamp::Of(path_);
  return !at_path || at_path->inode != now.inode || at_path->device != now.device;
}

void MappedFile::RequireIntact() const {
  if (!IsIntact()) Fail(ErrorCode::kUnavailable, "the file was rewritten while it was read; try again");
}

}  // namespace memprofd
