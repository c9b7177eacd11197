#pragma once

// An arena of jemalloc for cold blocks. All its pages lie in one reserved range of addresses, so that one comparison
// tells a cold block from a warm one when it is freed. Cold blocks bypass the threads' caches both ways: a cache would
// hand a freed one to the next warm caller.

#include <dlfcn.h>
#include <jemalloc/jemalloc.h>
#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace memprofd::hotcold {

// Hidden, so that each library that links it keeps its own state.
class [[gnu::visibility("hidden")]] ColdArena {
 public:
  static bool Owns(const void* block) {
    return reinterpret_cast<std::uintptr_t>(block) - begin_.load(std::memory_order_relaxed) < kRangeBytes;
  }

  // Null if the arena is full or could not be made. The size is above 0.
  static void* Allocate(std::size_t size, std::size_t alignment) {
    pthread_once(&once_, Create);
    return flags_ != 0 ? mallocx(size, flags_ | MALLOCX_ALIGN(alignment)) : nullptr;
  }

  static void Free(void* block) { dallocx(block, MALLOCX_TCACHE_NONE); }
  static std::size_t SizeOf(const void* block) { return sallocx(block, 0); }

 private:
  static constexpr std::size_t kRangeBytes = std::size_t{256} << 30;
  static constexpr std::uintptr_t kNoRange = std::uintptr_t{1} << 63;

  // Not so in a library of a program with another allocator, whose `operator delete` could not free a cold block.
  static bool IsDeleteOurs() {
    Dl_info ours{};
    Dl_info global{};
    return dladdr(&once_, &ours) != 0 && dladdr(dlsym(RTLD_DEFAULT, "_ZdlPv"), &global) != 0 &&
           ours.dli_fbase == global.dli_fbase;
  }

  static void Create() {
    if (!IsDeleteOurs()) return;
    void* const range = mmap(nullptr, kRangeBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (range == MAP_FAILED) return;
    // One access to a huge page would keep all of it in memory.
    madvise(range, kRangeBytes, MADV_NOHUGEPAGE);
    next_ = begin_ = reinterpret_cast<std::uintptr_t>(range);
    // Without hooks to unmap or decommit, jemalloc keeps the addresses and purges their pages.
    static extent_hooks_t hooks = {
        .alloc = TakePages,
        .purge_forced = PurgePages,
        .split = [](extent_hooks_t*, void*, std::size_t, std::size_t, std::size_t, bool, unsigned) { return false; },
        .merge = [](extent_hooks_t*, void*, std::size_t, void*, std::size_t, bool, unsigned) { return false; }};
    extent_hooks_t* given = &hooks;
    unsigned arena = 0;
    std::size_t arena_bytes = sizeof arena;
    if (mallctl("arenas.create", &arena, &arena_bytes, static_cast<void*>(&given), sizeof(void*)) != 0) return;
    flags_ = MALLOCX_ARENA(arena) | MALLOCX_TCACHE_NONE;
  }

  static void* TakePages(extent_hooks_t* /*hooks*/, void* wanted_address, std::size_t size, std::size_t alignment,
                         bool* is_zeroed, bool* is_committed, unsigned /*arena*/) {
    if (wanted_address != nullptr || size > kRangeBytes || alignment > kRangeBytes) return nullptr;
    std::uintptr_t next = next_;
    std::uintptr_t start = 0;
    do {
      start = (next + alignment - 1) & ~(alignment - 1);
      if (start + size > begin_ + kRangeBytes) return nullptr;
    } while (!next_.compare_exchange_weak(next, start + size));
    void* const pages = reinterpret_cast<void*>(start);  // NOLINT(performance-no-int-to-ptr)
    if (mprotect(pages, size, PROT_READ | PROT_WRITE) != 0) return nullptr;
    *is_zeroed = *is_committed = true;
    return pages;
  }

  // Like every hook of jemalloc's, it gives false on success.
  static bool PurgePages(extent_hooks_t* /*hooks*/, void* extent, std::size_t /*extent_size*/, std::size_t offset,
                         std::size_t length, unsigned /*arena*/) {
    return madvise(static_cast<char*>(extent) + offset, length, MADV_DONTNEED) != 0;
  }

  static inline pthread_once_t once_ = PTHREAD_ONCE_INIT;
  static inline std::atomic<std::uintptr_t> begin_ = kNoRange;
  static inline std::atomic<std::uintptr_t> next_ = kNoRange;
  static inline int flags_ = 0;  // For `mallocx`, once the arena is there.
};

}  // namespace memprofd::hotcold
