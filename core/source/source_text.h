#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "core/symbols/symbol_table.h"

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
// Without a checksum, the file's `functions` can show that it has changed, but not that it is the same.
SourceText ReadSourceText(const std::string& path, std::span<const std::string> roots,
                          const std::optional<Md5>& compiled, std::span<const FunctionSymbol* const> functions);

// Clang writes no checksums for a unit that includes libstdc++. This adds those of the source files on this machine
// that are older than the newest binary and have every function in its place.
SymbolTable WithSourceChecksums(const SymbolTable& symbols, std::span<const std::string> binaries);

}  // namespace memprofd
