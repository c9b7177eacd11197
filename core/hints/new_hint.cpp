#include "core/hints/new_hint.h"

#include "core/symbols/allocator.h"

namespace memprofd {

std::optional<std::size_t> HintArgumentOf(std::string_view symbol) {
  symbol = WithoutAllocToken(symbol);
  const auto count = [&](std::string_view part) { return symbol.find(part) != std::string_view::npos ? 1 : 0; };
  if (count("hot_cold") == 0 || AllocatorNamed(GuidOf(symbol)) != Allocator::kNew) return std::nullopt;
  return 1 + count("align") + count("nothrow");
}

// LLVM's values can be set by flags. Allocators read them as a scale, on which all below 128 is cold.
ActualHint HintWithValue(std::uint8_t value) {
  constexpr std::uint8_t kNotCold = 128;
  constexpr std::uint8_t kAmbiguous = 222;
  if (value < kNotCold) return ActualHint::kCold;
  return value < kAmbiguous ? ActualHint::kNotCold : value == kAmbiguous ? ActualHint::kAmbiguous : ActualHint::kHot;
}

}  // namespace memprofd
