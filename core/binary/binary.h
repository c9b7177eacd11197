#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/memory_budget.h"
#include "core/base/progress.h"
#include "core/symbols/demangle.h"
#include "core/symbols/symbol_table.h"

namespace memprofd {

struct BinaryOptions {
  // Where binaries and debug files are looked for, by build id and by the links in a binary.
  std::vector<std::string> debug_dirs;
  // Charged for DWARF while it is read, if there is one.
  MemoryBudget* budget = nullptr;

  MemoryBudget::Reservation Reserve(std::uint64_t bytes, const std::stop_token& stop) const {
    return budget != nullptr ? budget->Reserve(bytes, stop) : MemoryBudget::Reservation();
  }
};

// Reads the headers alone, and throws if the file is missing, unreadable, not a linked ELF file or cut short.
// Errors name the path, here and below.
void CheckBinary(const std::string& path);

// A function as a binary has it, before its name is demangled.
struct CollectedFunction {
  FunctionSymbol function;
  SourceName source_name;  // Only for a symbol that the demangler cannot read.
};

// The functions of one binary, from DWARF or else from the symbol table. Immutable, and safe from any thread.
class BinarySymbols {
 public:
  // Keeps the wanted functions, or all. DWARF of which no unit can be read is kCorrupt, and a binary that is
  // rewritten meanwhile is kUnavailable.
  BinarySymbols(std::string path, std::optional<std::span<const Guid>> wanted_sorted, const BinaryOptions& options,
                const Progress& progress);

  SymbolTable Select(std::span<const Guid> wanted) const;
  SymbolTable SelectAll() const;

 private:
  std::string path_;
  std::vector<CollectedFunction> functions_;  // By GUID.
  std::vector<Guid> imported_;                // Sorted.
  std::vector<std::string> notes_;
  std::vector<std::string> compiled_files_;
  bool is_instrumented_ = false;
  bool is_stripped_ = false;
};

}  // namespace memprofd
