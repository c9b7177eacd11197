#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/hash.h"
#include "core/model/guid.h"

namespace memprofd {

struct Frame {
  Guid guid{};
  std::uint32_t line_offset = 0;  // From the function's first line, modulo 2^32.
  std::uint32_t column = 0;
  bool is_inline = false;  // Inlined into the function of the next frame.

  friend auto operator<=>(const Frame&, const Frame&) = default;
};

// A place within a function, as a frame gives it.
struct Position {
  std::uint32_t line_offset = 0;
  std::uint32_t column = 0;

  friend auto operator<=>(const Position&, const Position&) = default;
};

// A negative offset stands for a call without a line, or one in another file.
constexpr bool IsInBody(std::uint32_t line_offset) { return line_offset <= INT32_MAX; }

// For Boost's hash containers. Seeded for each process, so that no file can be made to collide.
inline std::size_t hash_value(const Frame& frame) {
  const std::uint64_t position = std::uint64_t{frame.line_offset} << 32 | frame.column;
  return Mix(Mix(HashSeed(), Bits(frame.guid)), position) + (frame.is_inline ? 1 : 0);
}

// Frames from the leaf to the root.
using Stack = std::vector<Frame>;

// Real stacks have up to 255 physical frames, and their inlined ones.
inline constexpr std::size_t kMaxStackDepth = 16'384;

// Computes LLVM's full stack ids, which ignore the inline flags. Several at once take little longer than one.
class StackHasher {
 public:
  void Add(std::span<const Frame> stack);
  // Of the stacks added since the last call.
  std::vector<ContextId> TakeIds();

 private:
  std::vector<char> bytes_;
  std::vector<std::size_t> ends_;
};

ContextId FullStackId(std::span<const Frame> stack);

}  // namespace memprofd
