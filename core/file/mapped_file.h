#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "core/file/file_version.h"
#include "core/file/guarded_mapping.h"

namespace memprofd {

struct MappingOptions {
  // Serves a copy, which keeps its data while the file is rewritten. A file on a network file system is always copied.
  bool private_copy = false;
  std::uint64_t max_unpacked_bytes = 16ULL << 30;
  // How long to wait for a writer to finish, before kUnavailable.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  // Sees the first unpacked bytes of a gzipped file, and throws if the rest is not worth unpacking.
  void (*check_start)(std::string_view start) = nullptr;
  // Neither unpacks nor copies, for a look at the first bytes.
  bool as_stored = false;
  std::stop_token stop;
};

// The bytes of a file that others may rewrite at any time. Reading them never crashes, but what was read counts
// only if `IsIntact` holds afterwards. A gzipped file gives its unpacked bytes.
class MappedFile {
 public:
  // Errors do not repeat the path; `Error::About` adds it.
  explicit MappedFile(std::string path, const MappingOptions& options = {});

  std::string_view bytes() const { return mapping_->bytes(); }
  // Of the file at the path, when it was opened.
  const FileStamp& stamp() const { return *version_.stamp(); }
  const FileVersion& version() const { return version_; }
  bool is_private() const { return !file_.is_open(); }
  // Whether the kernel says that somebody has the file open for writing. Not for a private copy.
  bool HasWriter() const;

  // Whether the bytes have stayed as they were. They do when the file is removed, linked, given another mode or
  // owner, or has another renamed over it.
  bool IsIntact() const;
  // Throws kUnavailable unless `IsIntact`.
  void RequireIntact() const;

 private:
  Descriptor file_;
  FileVersion version_;
  std::optional<GuardedMapping> mapping_;
  mutable std::atomic<bool> was_seen_changed_ = false;  // A later rename would hide the change.
};

}  // namespace memprofd
