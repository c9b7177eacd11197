#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/model/mem_info.h"

namespace memprofd {

// An observation is cold, not cold or hot. A context is mixed when only some of its observations are cold.
enum class AllocType : std::uint8_t { kNotCold, kCold, kHot, kMixed };

constexpr std::string_view NameOf(AllocType type) {
  constexpr std::array<std::string_view, 4> kNames = {"notcold", "cold", "hot", "mixed"};
  return kNames[static_cast<std::size_t>(type)];
}

// The two means that decide the class. They are single precision and rounded after each step, as in LLVM:
// with doubles, entries near a threshold would get another class than the compiler gives them.
struct Temperature {
  float access_density;  // Accesses per byte per second.
  float lifetime_ms;

  static Temperature Of(std::uint64_t alloc_count, std::uint64_t total_lifetime, std::uint64_t total_density) {
    const auto count = static_cast<float>(alloc_count);
    return {static_cast<float>(total_density) / count / 100.0F, static_cast<float>(total_lifetime) / count};
  }
  static Temperature Of(const MemInfo& info) {
    return Of(info[Field::kAllocCount], info[Field::kTotalLifetime], info[Field::kTotalLifetimeAccessDensity]);
  }
};

// The defaults are those of LLVM 20 and later.
struct Thresholds {
  double cold_density = 0.05;
  double cold_lifetime_s = 200;
  std::optional<double> hot_density;
  double temporary_lifetime_s = 0.001;  // Ours alone: one step of the runtime's clock.

  bool IsSparse(Temperature mean) const { return mean.access_density < static_cast<float>(cold_density); }
  bool IsLongLived(Temperature mean) const { return mean.lifetime_ms >= static_cast<float>(cold_lifetime_s * 1000); }
  bool IsTemporary(Temperature mean) const {
    return mean.lifetime_ms < static_cast<float>(temporary_lifetime_s * 1000);
  }

  AllocType Classify(Temperature mean) const {
    if (IsSparse(mean) && IsLongLived(mean)) return AllocType::kCold;
    const bool is_hot = hot_density && mean.access_density > static_cast<float>(*hot_density);
    return is_hot ? AllocType::kHot : AllocType::kNotCold;
  }
};

}  // namespace memprofd
