#pragma once

#include <cstdint>
#include <string_view>

#include "core/file/descriptor.h"

// Copies that nobody else can change: nameless files in $TMPDIR, which go away with their descriptor.
namespace memprofd {

Descriptor CopyToPrivateFile(const Descriptor& source);

// Takes several gzip members in a row, as gunzip does. Output past `max_bytes` is kTooLarge.
Descriptor UnpackToPrivateFile(std::string_view gzipped, std::uint64_t max_bytes);

}  // namespace memprofd
