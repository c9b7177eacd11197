#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/binary/binary.h"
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
  ~Symbolizer();

  // Without it, here or in a separate debug file, every chain is empty.
  bool has_debug_info() const;
  // As `SymbolTable::notes`, about the units that have been looked at so far.
  std::vector<std::string> notes() const;

  // Takes a virtual address of the file, that is, without the load bias. A unit is indexed on its first use.
  InlineChain Symbolize(std::uint64_t address, bool wants_functions = false);
  // False if the machine code shows that no call ends with this byte, as one does at every address of a dump.
  bool MayEndCall(std::uint64_t address) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace memprofd
