// The operators of a hinted program: cold blocks go to the cold arena, and all others to `malloc`. It replaces the
// plain operators too, since `delete` has to tell the two apart, and `new` has to match that `delete`.

#include <malloc.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "server/runtime/hotcold/cold_arena.h"

enum class __hot_cold_t : std::uint8_t {};

namespace {

using memprofd::hotcold::ColdArena;
using Size = std::size_t;
using Align = std::align_val_t;
using Nothrow = const std::nothrow_t&;
using Hint = __hot_cold_t;

constexpr Hint kWarm{128};  // Every hint below it is cold.
constexpr Align kAnyAlignment{1};

[[gnu::always_inline]] inline void* TryAllocate(Size size, Align align, Hint hint) {
  const auto alignment = static_cast<Size>(align);
  if (hint < kWarm) {
    // jemalloc's size classes align a block for any object that fits in it.
    if (void* const cold = ColdArena::Allocate(std::max<Size>(size, 1), alignment)) return cold;
  }
  if (align == kAnyAlignment) return std::malloc(size);
  void* block = nullptr;
  return posix_memalign(&block, std::max(alignment, sizeof(void*)), size) == 0 ? block : nullptr;
}

[[gnu::noinline]] void* Retry(Size size, Align align, Hint hint) {
  while (const std::new_handler handler = std::get_new_handler()) {
    handler();
    if (void* const block = TryAllocate(size, align, hint)) return block;
  }
  throw std::bad_alloc();
}

[[gnu::always_inline]] inline void* Allocate(Size size, Align align = kAnyAlignment, Hint hint = kWarm) {
  void* const block = TryAllocate(size, align, hint);
  return block != nullptr ? block : Retry(size, align, hint);
}

void* AllocateOrNull(Size size, Align align = kAnyAlignment, Hint hint = kWarm) noexcept {
  try {
    return Allocate(size, align, hint);
  } catch (...) {
    return nullptr;
  }
}

[[gnu::always_inline]] inline void Free(void* block) noexcept {
  if (ColdArena::Owns(block)) [[unlikely]] {
    ColdArena::Free(block);
  } else {
    std::free(block);
  }
}

struct SizedBlock {
  void* block;
  Size size;
};

SizedBlock WithSize(void* block) {
  return {block, ColdArena::Owns(block) ? ColdArena::SizeOf(block) : malloc_usable_size(block)};
}

}  // namespace

void* operator new(Size n, Hint h) { return Allocate(n, kAnyAlignment, h); }
void* operator new(Size n, Align a, Hint h) { return Allocate(n, a, h); }
void* operator new(Size n, Nothrow, Hint h) noexcept { return AllocateOrNull(n, kAnyAlignment, h); }
void* operator new(Size n, Align a, Nothrow, Hint h) noexcept { return AllocateOrNull(n, a, h); }
void* operator new[](Size n, Hint h) { return Allocate(n, kAnyAlignment, h); }
void* operator new[](Size n, Align a, Hint h) { return Allocate(n, a, h); }
void* operator new[](Size n, Nothrow, Hint h) noexcept { return AllocateOrNull(n, kAnyAlignment, h); }
void* operator new[](Size n, Align a, Nothrow, Hint h) noexcept { return AllocateOrNull(n, a, h); }
extern "C" SizedBlock __size_returning_new_hot_cold(Size n, Hint h) { return WithSize(Allocate(n, kAnyAlignment, h)); }
extern "C" SizedBlock __size_returning_new_aligned_hot_cold(Size n, Align a, Hint h) {
  return WithSize(Allocate(n, a, h));
}

void* operator new(Size n) { return Allocate(n); }
void* operator new(Size n, Align a) { return Allocate(n, a); }
void* operator new(Size n, Nothrow) noexcept { return AllocateOrNull(n); }
void* operator new(Size n, Align a, Nothrow) noexcept { return AllocateOrNull(n, a); }
void* operator new[](Size n) { return Allocate(n); }
void* operator new[](Size n, Align a) { return Allocate(n, a); }
void* operator new[](Size n, Nothrow) noexcept { return AllocateOrNull(n); }
void* operator new[](Size n, Align a, Nothrow) noexcept { return AllocateOrNull(n, a); }

void operator delete(void* block) noexcept { Free(block); }
void operator delete(void* block, Size) noexcept { Free(block); }
void operator delete(void* block, Align) noexcept { Free(block); }
void operator delete(void* block, Nothrow) noexcept { Free(block); }
void operator delete(void* block, Size, Align) noexcept { Free(block); }
void operator delete(void* block, Align, Nothrow) noexcept { Free(block); }
void operator delete[](void* block) noexcept { Free(block); }
void operator delete[](void* block, Size) noexcept { Free(block); }
void operator delete[](void* block, Align) noexcept { Free(block); }
void operator delete[](void* block, Nothrow) noexcept { Free(block); }
void operator delete[](void* block, Size, Align) noexcept { Free(block); }
void operator delete[](void* block, Align, Nothrow) noexcept { Free(block); }
