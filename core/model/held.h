#pragma once

#include <cstdint>

#include "core/model/mem_info.h"
#include "core/model/schema.h"

// What holds memory is size times lifetime. A profile has the sum of each, not of their products.
namespace memprofd {

// Of one observation. Times are milliseconds, and what the schema lacks is 0.
struct SizesAndLifetimes {
  std::uint64_t count;
  std::uint64_t total_size, min_size, max_size;
  std::uint64_t total_lifetime, min_lifetime, max_lifetime;

  // `read(Field)` gives a field's value.
  template <typename Read>
  static SizesAndLifetimes From(Read read) {
    return {read(Field::kAllocCount),    read(Field::kTotalSize),   read(Field::kMinSize),    read(Field::kMaxSize),
            read(Field::kTotalLifetime), read(Field::kMinLifetime), read(Field::kMaxLifetime)};
  }
};

// In whole byte-seconds. The bounds hold up to the clock's step of 1 ms for each block.
struct Held {
  std::uint64_t low = 0;
  std::uint64_t estimate = 0;
  std::uint64_t high = 0;

  Held& operator+=(const Held& other);
};

// Without these fields only the estimate is known.
bool CanBoundHeld(const Schema& schema);

Held EstimateHeld(const SizesAndLifetimes& blocks, bool has_bounds);

// Whether the sizes alone look like those of buffers that double.
bool IsDoubling(const SizesAndLifetimes& blocks);

}  // namespace memprofd
