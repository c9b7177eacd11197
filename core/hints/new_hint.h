#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/model/hint.h"

namespace memprofd {

// Which argument is the hint, counted from 0, if the symbol is an allocator that takes a __hot_cold_t.
std::optional<std::size_t> HintArgumentOf(std::string_view symbol);

ActualHint HintWithValue(std::uint8_t value);

}  // namespace memprofd
