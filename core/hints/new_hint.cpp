#include "core/hints/new_hint.h"

#include <array>
#include <cstdint>

#include "core/format/byte_cursor.h"

namespace memprofd {
namespace {

constexpr std::uint8_t kMoveConstant = 0xb8;  // This and the next have the register's number added.
constexpr std::uint8_t kPop = 0x58;
constexpr std::uint8_t kPushByte = 0x6a;
constexpr char kUpperRegisters = 0x41;  // The prefix that makes r14 of rsi.
// rsi, rdx and rcx: the arguments after the size.
constexpr std::array<std::uint8_t, 3> kArgumentRegisters = {6, 2, 1};

// LLVM's values can be set by flags. Allocators read them as a scale, on which all below 128 is cold.
ActualHint HintWithValue(std::uint8_t value) {
  constexpr std::uint8_t kNotCold = 128;
  constexpr std::uint8_t kAmbiguous = 222;
  if (value < kNotCold) return ActualHint::kCold;
  return value < kAmbiguous ? ActualHint::kNotCold : value == kAmbiguous ? ActualHint::kAmbiguous : ActualHint::kHot;
}

}  // namespace

bool TakesHint(std::string_view symbol) {
  return (symbol.starts_with("_Znwm") || symbol.starts_with("_Znam")) &&
         symbol.find("12__hot_cold_t") != std::string_view::npos;
}

ActualHint HintPassedTo(std::string_view symbol, std::string_view code_before) {
  const auto has = [&](std::string_view parameter) { return symbol.find(parameter) != std::string_view::npos ? 1 : 0; };
  const std::uint8_t wanted = kArgumentRegisters[has("align_val_t") + has("nothrow_t")];
  const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(code_before[at]); };
  for (std::size_t at = code_before.size(); at-- > 0;) {
    const std::size_t left = code_before.size() - at;
    if (left >= 5 && byte(at) == kMoveConstant + wanted && (at == 0 || code_before[at - 1] != kUpperRegisters)) {
      const auto constant = LoadUnaligned<std::int32_t>(code_before.data() + at + 1);
      if (constant != 0 && constant >= INT8_MIN && constant <= UINT8_MAX) return HintWithValue(byte(at + 1));
    }
    // As -Oz loads a small constant.
    if (left >= 3 && byte(at) == kPushByte && byte(at + 2) == kPop + wanted) return HintWithValue(byte(at + 1));
  }
  return ActualHint::kUnknown;
}

}  // namespace memprofd
