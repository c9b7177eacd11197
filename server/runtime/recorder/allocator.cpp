#include "server/runtime/recorder/allocator.h"

#include <sys/auxv.h>

#include <cerrno>
#include <utility>

#include "server/runtime/recorder/block_events.h"
#include "server/runtime/recorder/dynamic_symbols.h"
#include "server/runtime/recorder/sanitizer.h"
#include "server/runtime/recorder/shadow.h"

// A macro, since it has to be the frame of the function that the program called.
#define RECORDER_ENTRY static_cast<const EntryFrame*>(__builtin_frame_address(0))

namespace memprofd::recorder {
namespace {

struct {
  void* (*malloc)(std::size_t);
  void (*free)(void*);
  void* (*calloc)(std::size_t, std::size_t);
  void* (*realloc)(void*, std::size_t);
  int (*posix_memalign)(void**, std::size_t, std::size_t);
  void* (*aligned_alloc)(std::size_t, std::size_t);
  void* (*memalign)(std::size_t, std::size_t);
  std::size_t (*usable_size)(void*);
} next_allocator;

// False before the library has started, and where a sanitizer's hooks report the same calls.
bool is_watched;

// An instrumented library's block gets counters of its own, by starting and ending on their boundaries.
void* AllocateApart(std::size_t alignment, std::size_t size) {
  const std::size_t padded = (std::max<std::size_t>(size, 1) + kCounterSpan - 1) & -kCounterSpan;
  return next_allocator.aligned_alloc(std::max(alignment, kCounterSpan), std::max(padded, size));
}

// The bytes of a block whose counters no other block shares.
std::size_t CountedBytesOf(void* block) {
  return AddressOf(block) % kCounterSpan == 0 ? next_allocator.usable_size(block) & -kCounterSpan : 0;
}

[[gnu::always_inline]] inline void RecordAllocation(Writer& writer, const EntryFrame* entry, void* block,
                                                    std::size_t size, std::uint8_t flags) {
  if (const std::size_t counted = is_access_runtime ? CountedBytesOf(block) : 0; counted > 0 && counted >= size) {
    ClearAccesses(block, counted);
    flags |= kCountsAccesses;
  }
  writer.unwinder().Unwind(entry, writer.uses_general_unwinder());
  SendAllocation(writer, block, size, flags);
}

[[gnu::always_inline]] inline void RecordFree(Writer& writer, void* block, std::uint8_t flags) {
  const std::size_t counted = is_access_runtime && counts_accesses ? CountedBytesOf(block) : 0;
  counted > 0 ? SendFreeWithAccesses(writer, block, counted, flags) : SendFree(writer, block, flags);
}

template <typename Allocate>
[[gnu::always_inline]] inline void* Allocated(const EntryFrame* entry, std::size_t size, Allocate allocate) {
  if (!is_watched) [[unlikely]] {
    FindNextAllocator();
    return allocate();
  }
  const Scope scope;
  void* const block = allocate();
  if (scope && block != nullptr) RecordAllocation(*scope, entry, block, size, 0);
  return block;
}

template <typename Free>
[[gnu::always_inline]] inline void Freed(void* block, Free free) {
  if (!is_watched || block == nullptr) [[unlikely]] {
    FindNextAllocator();
    return free();
  }
  const Scope scope;
  if (scope) RecordFree(*scope, block, 0);
  free();
}

template <typename Reallocate>
void* Reallocated(const EntryFrame* entry, void* old, std::size_t size, Reallocate reallocate) {
  FindNextAllocator();
  if (!is_watched) return reallocate();
  const Scope scope;
  // With a size of 0 it frees the block, and may give another.
  const bool is_resize = old != nullptr && size > 0;
  if (scope && old != nullptr) RecordFree(*scope, old, is_resize ? kIsRealloc : 0);
  void* const block = reallocate();
  if (scope && block != nullptr) RecordAllocation(*scope, entry, block, size, kIsRealloc);
  if (scope && block == nullptr && is_resize) scope->Send(EventKind::kReallocFailed);
  return block;
}

void* ReallocateNext(void* old, std::size_t size) {
  if (!is_access_runtime || size == 0) return next_allocator.realloc(old, size);
  void* const block = AllocateApart(1, size);
  if (block == nullptr || old == nullptr) return block;
  libc.memmove(block, old, std::min(size, next_allocator.usable_size(old)));
  next_allocator.free(old);
  return block;
}

void* AlignedNext(void* (*allocate)(std::size_t, std::size_t), std::size_t alignment, std::size_t size) {
  return is_access_runtime && std::has_single_bit(alignment) ? AllocateApart(alignment, size)
                                                             : allocate(alignment, size);
}

// Allocators such as jemalloc have entry points that do not go through `malloc` and `free`. Defining those names here
// would make programs believe that they exist, and would override a plug-in's own `operator new`. So the references
// are redirected instead, in the programs that have such an allocator. None has more than three arguments.
enum class Role { kNew, kAllocate, kReallocate, kFree };
struct EntryPoint {
  std::string_view name;
  Role role;
};
constexpr std::array kEntryPoints = {
    EntryPoint{"_Znwm", Role::kNew},
    EntryPoint{"_Znam", Role::kNew},
    EntryPoint{"_ZnwmRKSt9nothrow_t", Role::kNew},
    EntryPoint{"_ZnamRKSt9nothrow_t", Role::kNew},
    EntryPoint{"_ZnwmSt11align_val_t", Role::kNew},
    EntryPoint{"_ZnamSt11align_val_t", Role::kNew},
    EntryPoint{"_ZnwmSt11align_val_tRKSt9nothrow_t", Role::kNew},
    EntryPoint{"_ZnamSt11align_val_tRKSt9nothrow_t", Role::kNew},
    EntryPoint{"_ZdlPv", Role::kFree},
    EntryPoint{"_ZdaPv", Role::kFree},
    EntryPoint{"_ZdlPvm", Role::kFree},
    EntryPoint{"_ZdaPvm", Role::kFree},
    EntryPoint{"_ZdlPvRKSt9nothrow_t", Role::kFree},
    EntryPoint{"_ZdaPvRKSt9nothrow_t", Role::kFree},
    EntryPoint{"_ZdlPvSt11align_val_t", Role::kFree},
    EntryPoint{"_ZdaPvSt11align_val_t", Role::kFree},
    EntryPoint{"_ZdlPvmSt11align_val_t", Role::kFree},
    EntryPoint{"_ZdaPvmSt11align_val_t", Role::kFree},
    EntryPoint{"_ZdlPvSt11align_val_tRKSt9nothrow_t", Role::kFree},
    EntryPoint{"_ZdaPvSt11align_val_tRKSt9nothrow_t", Role::kFree},
    EntryPoint{"mallocx", Role::kAllocate},
    EntryPoint{"rallocx", Role::kReallocate},
    EntryPoint{"dallocx", Role::kFree},
    EntryPoint{"sdallocx", Role::kFree},
    EntryPoint{"free_sized", Role::kFree},
    EntryPoint{"free_aligned_sized", Role::kFree},
};
using AnyFunction = void*(std::uint64_t, std::uint64_t, std::uint64_t);
std::array<AnyFunction*, kEntryPoints.size()> originals;

template <std::size_t kIndex>
void* WatchedEntryPoint(std::uint64_t first, std::uint64_t second, std::uint64_t third) {
  const auto call = [=] { return originals[kIndex](first, second, third); };
  constexpr Role kRole = kEntryPoints[kIndex].role;
  if constexpr (kRole == Role::kAllocate) return Allocated(RECORDER_ENTRY, first, call);
  if constexpr (kRole == Role::kReallocate) return Reallocated(RECORDER_ENTRY, PointerAt<void>(first), second, call);
  if constexpr (kRole == Role::kFree) {
    Freed(PointerAt<void>(first), [&] { call(); });
    return nullptr;
  }
  // `operator new` may throw, so no Scope is open around it. It may also call `malloc` after all.
  const std::uint32_t count = thread_state.allocation_count;
  void* const block = call();
  if (const Scope scope; scope && block != nullptr && count == thread_state.allocation_count) {
    RecordAllocation(*scope, RECORDER_ENTRY, block, first, 0);
  }
  return block;
}

template <std::size_t... kIndex>
void WatchEntryPoints(const link_map* allocator, std::index_sequence<kIndex...> /*indexes*/) {
  const std::array<AnyFunction*, kEntryPoints.size()> watched = {WatchedEntryPoint<kIndex>...};
  for (std::size_t index = 0; index < watched.size(); ++index) {
    const std::string_view name = kEntryPoints[index].name;
    const Symbol original = FindExport(allocator, name);
    if (!original) continue;
    originals[index] = PointerAt<AnyFunction>(original.address);
    RedirectExport(allocator, name, reinterpret_cast<Address>(watched[index]));
    RedirectReferences(name, original.address, reinterpret_cast<Address>(watched[index]));
  }
}

}  // namespace

void FindNextAllocator() {
  if (next_allocator.malloc != nullptr) return;
  const auto find = []<typename Function>(Function*& function, const char* name) {
    function = PointerAt<Function>(FindNextExport(name).address);
  };
  find(next_allocator.free, "free");
  find(next_allocator.calloc, "calloc");
  find(next_allocator.realloc, "realloc");
  find(next_allocator.posix_memalign, "posix_memalign");
  find(next_allocator.aligned_alloc, "aligned_alloc");
  find(next_allocator.memalign, "memalign");
  find(next_allocator.usable_size, "malloc_usable_size");
  find(next_allocator.malloc, "malloc");
}

void WatchAllocator(const link_map* sanitizer) {
  const link_map* const first = FindFirstExport("malloc").module;
  const link_map* const behind = FindNextExport("malloc").module;
  if (first != RecorderModule() && first != sanitizer)
    ReportMissed(Blindness::kOwnAllocator,
                 first == ProgramModule() ? PointerAt<const char>(getauxval(AT_EXECFN)) : first->l_name);
  is_watched = behind != sanitizer;
  if (is_watched && behind != LibcModule()) WatchEntryPoints(behind, std::make_index_sequence<kEntryPoints.size()>());
}

void RedirectLibcAllocator() {
  for (const char* name : {"malloc", "free", "calloc", "realloc", "reallocarray", "posix_memalign", "aligned_alloc",
                           "memalign", "valloc", "pvalloc", "malloc_usable_size"}) {
    RedirectExport(LibcModule(), name, FindFirstExport(name).address);
  }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library uses reserved names.
RECORDER_EXPORT void* malloc(std::size_t size) noexcept {
  return Allocated(RECORDER_ENTRY, size,
                   [=] { return is_access_runtime ? AllocateApart(1, size) : next_allocator.malloc(size); });
}

RECORDER_EXPORT void free(void* block) noexcept {
  Freed(block, [=] { next_allocator.free(block); });
}

RECORDER_EXPORT void* calloc(std::size_t count, std::size_t size) noexcept {
  return Allocated(RECORDER_ENTRY, count * size, [=] {
    // A large block comes zeroed from the system, and clearing it would make all of it resident.
    constexpr std::size_t kMaxClearedBytes = 64 << 20;
    std::size_t bytes = 0;
    if (!is_access_runtime || __builtin_mul_overflow(count, size, &bytes) || bytes > kMaxClearedBytes) {
      return next_allocator.calloc(count, size);
    }
    void* const block = AllocateApart(1, bytes);
    return block == nullptr ? nullptr : libc.memset(block, 0, bytes);
  });
}

RECORDER_EXPORT void* realloc(void* block, std::size_t size) noexcept {
  return Reallocated(RECORDER_ENTRY, block, size, [=] { return ReallocateNext(block, size); });
}

RECORDER_EXPORT void* reallocarray(void* block, std::size_t count, std::size_t size) noexcept {
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes)) {
    errno = ENOMEM;
    return nullptr;
  }
  return Reallocated(RECORDER_ENTRY, block, bytes, [=] { return ReallocateNext(block, bytes); });
}

RECORDER_EXPORT int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  int status = 0;
  Allocated(RECORDER_ENTRY, size, [&] {
    if (!is_access_runtime || !std::has_single_bit(alignment) || alignment < sizeof(void*)) {
      status = next_allocator.posix_memalign(result, alignment, size);
    } else if (void* const block = AllocateApart(alignment, size)) {
      *result = block;
    } else {
      status = ENOMEM;
    }
    return status == 0 ? *result : nullptr;
  });
  return status;
}

RECORDER_EXPORT void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return Allocated(RECORDER_ENTRY, size, [=] { return AlignedNext(next_allocator.aligned_alloc, alignment, size); });
}

RECORDER_EXPORT void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return Allocated(RECORDER_ENTRY, size, [=] { return AlignedNext(next_allocator.memalign, alignment, size); });
}

RECORDER_EXPORT void* valloc(std::size_t size) noexcept {
  return Allocated(RECORDER_ENTRY, size, [=] { return AlignedNext(next_allocator.memalign, kPageBytes, size); });
}

RECORDER_EXPORT void* pvalloc(std::size_t size) noexcept {
  const std::size_t pages = std::max(size, (size + kPageBytes - 1) & -kPageBytes);
  return Allocated(RECORDER_ENTRY, pages, [=] { return AlignedNext(next_allocator.memalign, kPageBytes, pages); });
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace memprofd::recorder
