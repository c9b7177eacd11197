#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/md5.h"

namespace memprofd {

std::string Hex(const Md5& digest);
// Nothing unless it is 32 hex digits.
std::optional<Md5> ParseMd5(std::string_view hex);

// Whether the compiler saw this text, apart from the kind of its line ends and a byte-order mark. The checksum
// counts in either byte order: GNU as stores it reversed, and the line table does not say which assembler wrote it.
bool HasChecksum(std::string_view text, const Md5& compiled);

}  // namespace memprofd
