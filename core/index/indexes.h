#pragma once

#include <concepts>
#include <cstdint>
#include <limits>

namespace memprofd {

// Positions in a profile's tables. Each converts to an integer, so that it can be a subscript, but neither from one
// nor to another of them.
enum FrameIndex : std::uint32_t {};     // In `FrameTable::frames()`.
enum FunctionIndex : std::uint32_t {};  // In `FunctionTable::guids()`.
enum ContextIndex : std::uint32_t {};   // In the ContextTable.
enum FileIndex : std::uint32_t {};      // In `Names::files()`.

inline constexpr FrameIndex kNoFrame{std::numeric_limits<std::uint32_t>::max()};

template <typename T>
concept TableIndex = std::same_as<T, FrameIndex> || std::same_as<T, FunctionIndex> || std::same_as<T, ContextIndex> ||
                     std::same_as<T, FileIndex>;

template <TableIndex T>
constexpr T& operator++(T& index) {
  return index = static_cast<T>(index + 1);
}

}  // namespace memprofd
