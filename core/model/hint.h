#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/model/alloc_type.h"

namespace memprofd {

// The size and class of an observation, by which the compiler picks one observation to stand for its context.
struct ClassifiedSize {
  std::uint64_t size = 0;
  AllocType type = AllocType::kCold;  // So that the default loses to any other.

  bool is_cold() const { return type == AllocType::kCold; }
  // The largest wins, and cold loses a tie. The compiler adds nothing up.
  bool Outweighs(const ClassifiedSize& other) const {
    return size > other.size || (size == other.size && other.is_cold());
  }
};

// Whether a context's cold bytes get a hint, and why not. The order matters: kDirect and kClone allow a hint.
// kIndirect to kOutweighed are refusals that can be predicted, and of two that apply the later is reported.
// kUnmatched to kNotFollowed are losses that only a finished build shows.
enum class HintOutcome : std::uint8_t {
  kDirect,
  kClone,
  kIndirect,
  kNoLine,
  kRecursion,
  kInseparable,
  kNotNew,
  kOutweighed,
  kUnmatched,
  kNoHints,
  kNotRewritten,
  kSameName,
  kNotCloned,
  kNotFollowed,
  kNotCold,
};

inline constexpr auto kHintOutcomeNames = std::to_array<std::string_view>(
    {"direct", "clone", "indirect", "no_line", "recursion", "inseparable", "not_new", "outweighed", "unmatched",
     "no_hints", "not_rewritten", "same_name", "not_cloned", "not_followed", "notcold"});
static_assert(kHintOutcomeNames.size() == static_cast<std::size_t>(HintOutcome::kNotCold) + 1);

constexpr std::string_view NameOf(HintOutcome outcome) { return kHintOutcomeNames[static_cast<std::size_t>(outcome)]; }
constexpr bool AllowsHint(HintOutcome outcome) { return outcome <= HintOutcome::kClone; }

// What an optimised program passes to operator new.
enum class ActualHint : std::uint8_t { kUnknown, kNone, kCold, kNotCold, kAmbiguous, kHot };

// LLVM's values can be set by flags. Allocators read them as a scale, on which all below 128 is cold.
constexpr ActualHint HintWithValue(std::uint8_t value) {
  constexpr std::uint8_t kNotCold = 128;
  constexpr std::uint8_t kAmbiguous = 222;
  if (value < kNotCold) return ActualHint::kCold;
  return value < kAmbiguous ? ActualHint::kNotCold : value == kAmbiguous ? ActualHint::kAmbiguous : ActualHint::kHot;
}

// Empty for kUnknown.
constexpr std::string_view NameOf(ActualHint hint) {
  constexpr std::array<std::string_view, 6> kNames = {"", "none", "cold", "notcold", "ambiguous", "hot"};
  return kNames[static_cast<std::size_t>(hint)];
}

}  // namespace memprofd
