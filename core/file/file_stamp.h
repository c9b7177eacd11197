#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/file/descriptor.h"

namespace memprofd {

// What tells one state of a file from another without reading it.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;
  bool is_regular = false;
  bool is_directory = false;

  // Follows symbolic links. Nothing if the file cannot be reached.
  static std::optional<FileStamp> Of(const std::string& path);
  static FileStamp Of(const Descriptor& file);

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

}  // namespace memprofd
