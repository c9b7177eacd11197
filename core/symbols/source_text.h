#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "core/symbols/file_checksums.h"

namespace memprofd {

inline constexpr std::size_t kMaxSourceTextBytes = 16 << 20;

enum class TextFit { kSame, kChanged, kUnknown };

struct SourceText {
  std::optional<std::string> text;
  std::string unavailable;  // Why there is none, and what to do.
  TextFit fit = TextFit::kUnknown;
};

// Reads a regular file only if, with all links resolved, it is under one of the roots. A relative path may start at a
// root or at any folder above one. The reason never tells whether a file outside of the roots exists.
SourceText ReadSourceText(const std::string& path, std::span<const std::string> roots,
                          const std::optional<Md5>& compiled);

}  // namespace memprofd
