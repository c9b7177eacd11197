#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "core/model/alloc_type.h"

namespace memprofd {

// An observation as the compiler weighs it against the others of its context.
struct Contender {
  std::uint64_t size = 0;
  AllocType type = AllocType::kCold;  // So that the default loses to any other.

  bool is_cold() const { return type == AllocType::kCold; }
  // The largest stands for the whole context, and cold loses a tie. Nothing is added up.
  bool Beats(const Contender& other) const { return size > other.size || (size == other.size && other.is_cold()); }
};

// What becomes of a context's cold bytes. The first two allow a hint, up to kOutweighed come the compiler's refusals,
// with the harder one later, and up to kNotCold the losses that only a finished build shows.
enum class Fate : std::uint8_t {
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

inline constexpr auto kFateNames = std::to_array<std::string_view>(
    {"direct", "clone", "indirect", "no_line", "recursion", "inseparable", "not_new", "outweighed", "unmatched",
     "no_hints", "not_rewritten", "same_name", "not_cloned", "not_followed", "notcold"});
static_assert(kFateNames.size() == static_cast<std::size_t>(Fate::kNotCold) + 1);

constexpr std::string_view NameOf(Fate fate) { return kFateNames[static_cast<std::size_t>(fate)]; }
constexpr bool AllowsHint(Fate fate) { return fate <= Fate::kClone; }

// What an optimised program passes to operator new.
enum class ActualHint : std::uint8_t { kUnknown, kNone, kCold, kNotCold, kAmbiguous, kHot };

// Empty for kUnknown.
constexpr std::string_view NameOf(ActualHint hint) {
  constexpr std::array<std::string_view, 6> kNames = {"", "none", "cold", "notcold", "ambiguous", "hot"};
  return kNames[static_cast<std::size_t>(hint)];
}

}  // namespace memprofd
