#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/symbols/symbol_table.h"

namespace memprofd {

// With slashes for backslashes, and without "." and "..".
std::filesystem::path NormalPath(std::string_view path);

// Whether the file is under one of the directories. /include/c++/, /lib/gcc/ and /lib/clang/ count anywhere in a path.
bool IsSystemFile(std::string_view path, std::span<const std::string> system_prefixes);

// Replaces the leading directories OLD of source paths with NEW; the longest OLD that fits wins. An OLD of "." fits
// every relative path. A rule that is not OLD=NEW is kBadRequest, even when the table is empty.
SymbolTable MapSources(SymbolTable symbols, std::span<const std::string> old_equals_new);

// The functions and notes of all. A function that they define in different places becomes ambiguous.
SymbolTable Combine(std::vector<SymbolTable> tables);

}  // namespace memprofd
