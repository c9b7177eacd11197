// The operators that a hinted program calls, for an allocator that lacks them. They pass each request on without its
// hint. Compile this file without LTO, or they are inlined and the hints vanish.
#include <cstddef>
#include <cstdint>
#include <new>

enum class __hot_cold_t : std::uint8_t {};

using Size = std::size_t;
using Align = std::align_val_t;
using Nothrow = const std::nothrow_t&;

void* operator new(Size n, __hot_cold_t) { return operator new(n); }
void* operator new(Size n, Align a, __hot_cold_t) { return operator new(n, a); }
void* operator new(Size n, Nothrow t, __hot_cold_t) noexcept { return operator new(n, t); }
void* operator new(Size n, Align a, Nothrow t, __hot_cold_t) noexcept { return operator new(n, a, t); }
void* operator new[](Size n, __hot_cold_t) { return operator new[](n); }
void* operator new[](Size n, Align a, __hot_cold_t) { return operator new[](n, a); }
void* operator new[](Size n, Nothrow t, __hot_cold_t) noexcept { return operator new[](n, t); }
void* operator new[](Size n, Align a, Nothrow t, __hot_cold_t) noexcept { return operator new[](n, a, t); }
