#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/file/file_stamp.h"

namespace memprofd {

// The bytes that a path led to at one moment, and whether it still does. Stamps alone cannot tell: `chmod`, `chown`
// and `ln` move only the change time, and so does a rewrite of the same size whose time is set back, as by `cp -p`.
// While the file is watched, inotify says which it was. Otherwise a new change time counts as a write, unless the
// mode, owner or link count has changed too.
// Safe from any thread.
class FileVersion {
 public:
  FileVersion(std::string path, const std::optional<FileStamp>& stamp) : path_(std::move(path)), stamp_(stamp) {}

  const std::string& path() const { return path_; }
  // Nothing if there was no file.
  const std::optional<FileStamp>& stamp() const { return stamp_; }

  // Worth it for a daemon only: a process that has watched a file takes some milliseconds longer to end.
  void Watch() const;
  // Whether a file with this stamp has the same bytes.
  bool Matches(const std::optional<FileStamp>& now) const;

 private:
  class WriteMark;

  std::string path_;
  std::optional<FileStamp> stamp_;
  mutable std::shared_ptr<const WriteMark> mark_;  // Guarded by the mutex of all watches.
};

}  // namespace memprofd
