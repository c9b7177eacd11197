#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <vector>

#include "core/index/call_tree.h"

namespace memprofd {

// The contexts that pass through each function. Contexts with a common caller lie side by side in the file, so each
// list is stored as runs, in variable-length integers; plain lists would be as large as the file.
class FunctionContexts {
 public:
  FunctionContexts(const FunctionTable& functions, const CallTree& tree, const std::stop_token& stop);

  // The contexts with a frame in any of the functions, ascending and each once.
  std::vector<ContextIndex> Through(std::span<const FunctionIndex> functions) const;

  std::uint64_t memory_bytes() const;

 private:
  // The lists for one range of contexts, which one thread has built.
  struct Part {
    std::vector<std::uint64_t> starts;  // Of each function's bytes, and their end.
    LargeVector<char> bytes;            // Varints, for each run: the gap since the last, and its length.
  };

  static Part BuildPart(const FunctionTable& functions, std::span<const TreeSlice> slices, const std::stop_token& stop);

  std::vector<Part> parts_;
};

}  // namespace memprofd
