#pragma once

#include <cstring>
#include <span>
#include <string_view>

#include "core/format/recording_section.h"

namespace memprofd {

// Gives a recording section the checksum of its changed bytes, so that the reader goes on to them.
inline void RepairRecordingChecksum(std::span<char> file) {
  constexpr std::size_t kLengthAt = 16;
  constexpr std::size_t kChecksumAt = 24;
  constexpr std::size_t kBodyAt = 32;
  const std::string_view bytes(file.data(), file.size());
  const std::size_t start = bytes.find(kRecordingMagic);
  if (start == std::string_view::npos || start + kBodyAt > bytes.size()) return;
  const std::uint64_t checksum =
      RecordingChecksum(bytes.substr(start + kBodyAt, LoadUnaligned<std::uint64_t>(&file[start + kLengthAt])));
  std::memcpy(&file[start + kChecksumAt], &checksum, sizeof checksum);
}

}  // namespace memprofd
