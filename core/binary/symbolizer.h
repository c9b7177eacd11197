#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/binary/binary.h"
#include "core/binary/code_unit.h"
#include "core/binary/line_table.h"
#include "core/model/frame.h"

namespace memprofd {

// What tells a frame's function from others of its name.
struct ChainFunction {
  std::string symbol;
  Definition definition;
  SourceName source_name;
  std::string unit;  // Its main file, if the definition has no file, as with a lambda of g++'s.
};

struct InlineChain {
  Stack frames;  // Innermost first; only the last is not inline. None when the address has no function name.
  bool has_function_line = false;        // Whether the innermost function states its first line.
  std::string file;                      // Of the innermost frame; empty when unknown.
  std::vector<ChainFunction> functions;  // By frame, if they were asked for.
};

// For a binary in which no function has `has_function_line`.
std::string NoFunctionLinesNote(std::string_view path);

// Turns the addresses of one binary into frames, as llvm-profdata does. For one thread at a time. Errors name the path.
class Symbolizer {
 public:
  // `admit` is told about how many bytes it will hold, before it reads them.
  Symbolizer(const std::string& path, const BinaryOptions& options, const std::function<void(std::uint64_t)>& admit);
  Symbolizer(const Symbolizer&) = delete;

  // Without it, here or in a separate debug file, every chain is empty.
  bool has_debug_info() const { return debug_info_.unit_count() > 0; }
  // As `SymbolTable::notes`, about the units that have been looked at so far.
  std::vector<std::string> notes() const { return debug_info_.Notes(); }

  // Takes a virtual address of the file, that is, without the load bias. A unit is indexed on its first use.
  InlineChain Symbolize(std::uint64_t address, bool wants_functions = false);
  // False if the machine code shows that no call ends with this byte, as one does at every address of a dump.
  bool MayEndCall(std::uint64_t address) const;

 private:
  struct IndexedUnit {
    IndexedUnit(DebugInfo& owner, std::size_t unit) : code(owner, unit), lines(owner, code.roots()) {}
    CodeUnit code;
    LineTable lines;
  };

  DebugInfo debug_info_;
  RangeMap unit_numbers_;
  std::vector<std::optional<std::unique_ptr<IndexedUnit>>> units_;  // Null for one that is broken.
  std::vector<std::pair<std::uint64_t, std::string_view>> code_;    // By the address of each section.
};

}  // namespace memprofd
