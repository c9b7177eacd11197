#include "core/base/large_vector.h"

#include <sys/mman.h>

#include <cstring>

namespace memprofd {
namespace {

constexpr std::size_t kHugePageBytes = 2 << 20;

}  // namespace

void* AllocateLarge(std::size_t bytes) {
  if (bytes < kHugePageBytes) return std::memset(::operator new(bytes), 0, bytes);
  void* const memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void FreeLarge(void* memory, std::size_t bytes) noexcept {
  if (bytes < kHugePageBytes) {
    ::operator delete(memory);
  } else {
    munmap(memory, bytes);
  }
}

}  // namespace memprofd
