#pragma once

#include <array>
#include <chrono>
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
  std::array<std::uint64_t, 4> attributes{};  // Mode, owner, group and number of links.

  // Follows symbolic links. Nothing if the file cannot be reached.
  static std::optional<FileStamp> Of(const std::string& path);
  static FileStamp Of(const Descriptor& file);

  friend bool operator==(const FileStamp&, const FileStamp&) = default;
};

// Whether a file time is at least `age` ago. One that far in the future comes from another machine's clock, and counts
// too.
bool IsOlderThan(std::int64_t time_ns, std::chrono::nanoseconds age);

}  // namespace memprofd
