#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/symbols/symbol_table.h"

// The file that `memprofd symbols` writes; docs/symbols.md describes it.
namespace memprofd {

inline constexpr std::size_t kMaxSymbolsFileBytes = std::size_t{2} << 30;

// Equal tables give equal bytes. Notes are not stored.
std::string SymbolsFileJson(const SymbolTable& symbols);

// Damage is kCorrupt; another kind of file or a newer version is kUnsupported. Errors do not name the file.
SymbolTable ParseSymbolsFile(std::string_view json);

}  // namespace memprofd
