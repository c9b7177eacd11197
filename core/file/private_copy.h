#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>

#include "core/file/descriptor.h"

// Copies that nobody else can change: nameless files in $TMPDIR, which go away with their descriptor.
namespace memprofd {

Descriptor CopyToPrivateFile(const Descriptor& source, const std::stop_token& stop);

inline bool IsGzipped(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }
// Takes several gzip members in a row, as gunzip does. Output past `max_bytes` is kTooLarge.
Descriptor UnpackToPrivateFile(std::string_view gzipped, std::uint64_t max_bytes, const std::stop_token& stop);
// The start of that: at least so many bytes, if there are.
std::string UnpackStart(std::string_view gzipped, std::size_t min_bytes = 1 << 20);

}  // namespace memprofd
