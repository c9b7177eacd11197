// The replaceable `operator new` and `operator delete`, which `memprofd flags record` links in place of those of
// LLVM's runtime. These are weak, so a program may define its own. Those of the C++ library would not do: they keep no
// frame pointer, and the runtime's raw dumps would lose their caller.
//
// C programs link this file too, so it needs nothing of the C++ library. Where that has to run a new-handler or to
// throw, the call goes on to its definition.

#include <dlfcn.h>

#include <cstdlib>
#include <new>

namespace {

template <typename... Arguments>
void* CallLibrary(const char* symbol, Arguments... arguments) {
  void* const function = dlsym(RTLD_NEXT, symbol);
  if (function == nullptr) std::abort();
  return reinterpret_cast<void* (*)(Arguments...)>(function)(arguments...);
}

void* Allocate(std::size_t size) { return std::malloc(size != 0 ? size : 1); }

void* Allocate(std::size_t size, std::align_val_t alignment) {
  const auto bytes = static_cast<std::size_t>(alignment);
  void* block = nullptr;
  return posix_memalign(&block, bytes > sizeof block ? bytes : sizeof block, size != 0 ? size : 1) == 0 ? block
                                                                                                        : nullptr;
}

// The library's nothrow forms call the throwing ones, which the program may have replaced.
template <typename... Alignment>
void* AllocateOrNull(bool is_replaced, const char* symbol, const std::nothrow_t& tag, std::size_t size,
                     Alignment... alignment) {
  void* const block = is_replaced ? nullptr : Allocate(size, alignment...);
  return block != nullptr ? block : CallLibrary(symbol, size, alignment..., &tag);
}

template <typename Function>
bool IsReplaced(Function* function, Function* own) {
  // The compiler would take two functions of different names for different.
  Function* const volatile in_use = function;
  return in_use != own;
}

using PlainNew = void*(std::size_t);
using AlignedNew = void*(std::size_t, std::align_val_t);

}  // namespace

// The definitions below, even where the program's own take their place.
asm(".set OwnNew, _Znwm\n.set OwnArrayNew, _Znam\n"
    ".set OwnAlignedNew, _ZnwmSt11align_val_t\n.set OwnAlignedArrayNew, _ZnamSt11align_val_t");
extern "C" [[gnu::visibility("hidden")]] PlainNew OwnNew, OwnArrayNew;
extern "C" [[gnu::visibility("hidden")]] AlignedNew OwnAlignedNew, OwnAlignedArrayNew;

[[gnu::weak]] void* operator new(std::size_t size) {
  void* const block = Allocate(size);
  return block != nullptr ? block : CallLibrary("_Znwm", size);
}
[[gnu::weak]] void* operator new(std::size_t size, std::align_val_t alignment) {
  void* const block = Allocate(size, alignment);
  return block != nullptr ? block : CallLibrary("_ZnwmSt11align_val_t", size, alignment);
}
[[gnu::weak]] void* operator new[](std::size_t size) { return operator new(size); }
[[gnu::weak]] void* operator new[](std::size_t size, std::align_val_t alignment) {
  return operator new(size, alignment);
}

[[gnu::weak]] void* operator new(std::size_t size, const std::nothrow_t& tag) noexcept {
  return AllocateOrNull(IsReplaced<PlainNew>(operator new, OwnNew), "_ZnwmRKSt9nothrow_t", tag, size);
}
[[gnu::weak]] void* operator new[](std::size_t size, const std::nothrow_t& tag) noexcept {
  return AllocateOrNull(IsReplaced<PlainNew>(operator new, OwnNew) || IsReplaced<PlainNew>(operator new[], OwnArrayNew),
                        "_ZnamRKSt9nothrow_t", tag, size);
}
[[gnu::weak]] void* operator new(std::size_t size, std::align_val_t alignment, const std::nothrow_t& tag) noexcept {
  return AllocateOrNull(IsReplaced<AlignedNew>(operator new, OwnAlignedNew), "_ZnwmSt11align_val_tRKSt9nothrow_t", tag,
                        size, alignment);
}
[[gnu::weak]] void* operator new[](std::size_t size, std::align_val_t alignment, const std::nothrow_t& tag) noexcept {
  return AllocateOrNull(
      IsReplaced<AlignedNew>(operator new, OwnAlignedNew) || IsReplaced<AlignedNew>(operator new[], OwnAlignedArrayNew),
      "_ZnamSt11align_val_tRKSt9nothrow_t", tag, size, alignment);
}

// A linked allocator's forms would otherwise get the blocks of the runtime's `malloc`.
[[gnu::weak]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::weak]] void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
[[gnu::weak]] void operator delete(void* block, std::size_t /*size*/) noexcept { operator delete(block); }
[[gnu::weak]] void operator delete[](void* block) noexcept { operator delete(block); }
[[gnu::weak]] void operator delete[](void* block, std::size_t /*size*/) noexcept { operator delete[](block); }
[[gnu::weak]] void operator delete(void* block, std::size_t /*size*/, std::align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
[[gnu::weak]] void operator delete[](void* block, std::align_val_t alignment) noexcept {
  operator delete(block, alignment);
}
[[gnu::weak]] void operator delete[](void* block, std::size_t /*size*/, std::align_val_t alignment) noexcept {
  operator delete[](block, alignment);
}
