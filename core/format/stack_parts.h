#pragma once

#include <cstdint>

#include "core/format/byte_cursor.h"
#include "core/format/layout.h"
#include "core/model/frame.h"

// What the encodings of stacks have in common.
namespace memprofd {

// How a record names a stack: the file offset of its length (V0, V1), its key in the call-stack table (V2), or its
// index in the radix array (V3, V4).
enum class StackRef : std::uint64_t {};

// Where a stack's frames are stored. Ascending positions are file order. LLVM stores a stack once from V2 on, but
// other writers need not, so different positions may hold equal stacks.
enum class StackPosition : std::uint64_t {};

// The 17 bytes at `bytes`, which lie at `offset` in the file.
inline Frame DecodeFrame(const char* bytes, std::uint64_t offset) {
  const auto is_inline = LoadUnaligned<std::uint8_t>(bytes + 16);
  if (is_inline > 1) FailCorrupt("frame", offset, "its inline flag is {}, not 0 or 1", is_inline);
  return {LoadUnaligned<Guid>(bytes), LoadUnaligned<std::uint32_t>(bytes + 8), LoadUnaligned<std::uint32_t>(bytes + 12),
          is_inline == 1};
}

inline std::size_t CheckedDepth(std::uint64_t depth, std::uint64_t offset) {
  if (depth > kMaxStackDepth) {
    Fail(ErrorCode::kTooLarge, "the stack at offset {} has {} frames, and the limit is {}; the file may be damaged",
         offset, depth, kMaxStackDepth);
  }
  return depth;
}

}  // namespace memprofd
