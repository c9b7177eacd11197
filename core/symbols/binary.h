#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/base/progress.h"
#include "core/symbols/symbol_table.h"

namespace memprofd {

struct BinaryOptions {
  // Where separate debug files are looked for, by build id and by .gnu_debuglink.
  std::vector<std::string> debug_dirs;
};

// Reads the headers alone, and throws if the file is missing, unreadable, not a linked ELF file or cut short.
// Errors name the path, here and below.
void CheckBinary(const std::string& path);

// The wanted functions that the binaries have, from DWARF or else from the symbol table. Broken DWARF is kCorrupt,
// and a binary that is rewritten meanwhile is kUnavailable.
SymbolTable ReadSymbols(std::span<const std::string> binaries, std::span<const Guid> wanted_sorted,
                        const BinaryOptions& options, const Progress& progress);

}  // namespace memprofd
