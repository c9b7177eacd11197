#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/symbols/symbol_table.h"

namespace memprofd {

// What the innermost frame of a context calls.
enum class Allocator : std::uint8_t {
  kNew,      // A global operator new or new[].
  kMalloc,   // Also calloc and the aligned ones.
  kRealloc,  // Also reallocarray.
  kLibrary,  // Any other function, such as strdup: it allocates, and has no frame in the profile.
};

constexpr std::string_view NameOf(Allocator allocator) {
  constexpr std::array<std::string_view, 4> kNames = {"new", "malloc", "realloc", "library"};
  return kNames[static_cast<std::size_t>(allocator)];
}

// Never kLibrary.
std::optional<Allocator> AllocatorNamed(Guid function);
// The allocator that clang's -fsanitize=alloc-token has replaced by this one. Other symbols stay as they are.
std::string_view WithoutAllocToken(std::string_view symbol);
// Which argument is the hint, counted from 0, if the symbol is an allocator that takes a __hot_cold_t.
std::optional<std::size_t> HintArgumentOf(std::string_view symbol);

// Whether a function's name suggests that it only gets memory for its caller.
bool SoundsLikeAllocator(std::string_view name);

// For a context's innermost frame. Nothing if the calls there are unknown, indirect, or of several allocators.
std::optional<Allocator> AllocatorAt(const FunctionSymbol& function, Position position);

}  // namespace memprofd
