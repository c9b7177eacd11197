#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/file/file_stamp.h"
#include "core/file/guarded_mapping.h"

namespace memprofd {

struct MappingOptions {
  // Serves a copy, which keeps its data while the file is rewritten and is safe on network file systems.
  bool private_copy = false;
  std::uint64_t max_unpacked_bytes = 16ULL << 30;
  // How long to wait for a writer to finish, before kUnavailable.
  std::chrono::milliseconds patience = std::chrono::seconds(30);
};

// The bytes of a file that others may rewrite at any time. Reading them never crashes, but what was read counts
// only if `IsIntact` holds afterwards. A gzipped file gives its unpacked bytes.
class MappedFile {
 public:
  // Errors do not repeat the path; `Error::About` adds it.
  explicit MappedFile(std::string path, const MappingOptions& options = {});

  std::string_view bytes() const { return mapping_->bytes(); }
  // Of the file at the path, when it was opened.
  const FileStamp& stamp() const { return stamp_; }
  bool is_private() const { return !file_.is_open(); }

  // Whether the bytes have stayed as they were. They do when the file is removed or another is renamed over it.
  bool IsIntact() const;
  // Throws kUnavailable unless `IsIntact`.
  void RequireIntact() const;

 private:
  bool LooksUnchanged() const;

  std::string path_;
  Descriptor file_;
  FileStamp stamp_;
  std::optional<GuardedMapping> mapping_;
  mutable std::atomic<bool> was_seen_changed_ = false;  // A later rename would hide the change.
};

}  // namespace memprofd
