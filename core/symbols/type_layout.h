#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/symbols/data_type.h"

namespace memprofd {

struct Hole {
  std::uint64_t offset;
  std::uint64_t size;
};

// The whole bytes that no member has, those at the end too. By offset.
std::vector<Hole> HolesOf(const DataType& type);

struct Packing {
  std::uint64_t size = 0;
  std::vector<const TypeMember*> order;  // Of the data members. Empty unless it makes the type smaller.
};

// With the data members in the order that wastes least. Nothing for a type without members, or with members that
// share bytes or have no end: bit fields, those of a union, and a flexible array.
std::optional<Packing> PackingOf(const DataType& type);

// What glibc's malloc takes for a block of this size. Other allocators have steps of 16 bytes too.
constexpr std::uint64_t ChunkSizeOf(std::uint64_t size) { return size <= 24 ? 32 : (size + 8 + 15) / 16 * 16; }

}  // namespace memprofd
