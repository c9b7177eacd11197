#include "server/record/preload/large_blocks.h"

#include <sys/mman.h>

#include <cstdlib>

#include "server/record/preload/system.h"

namespace memprofd::record {
namespace {

// A large block and its header fill more than one granule, so no two start in the same. The table has a cell for each
// granule of the address space, and only the pages of those in use take memory.
constexpr std::uintptr_t kGranuleBytes = 128 << 10;
constexpr std::uintptr_t kGranuleCount = (std::uintptr_t{1} << 47) / kGranuleBytes;
constexpr std::uintptr_t kBlockAlignment = 8;

std::atomic<std::uint16_t>* cells = nullptr;  // 0, or where in the granule the block starts.
std::atomic<std::uintptr_t> lowest_granule = kGranuleCount;
std::atomic<std::uintptr_t> highest_granule = 0;

std::uintptr_t GranuleOf(const void* block) { return reinterpret_cast<std::uintptr_t>(block) / kGranuleBytes; }

std::uint16_t CellValue(const void* block) {
  return reinterpret_cast<std::uintptr_t>(block) % kGranuleBytes / kBlockAlignment + 1;
}

}  // namespace

bool ReserveLargeBlockTable() {
  const long address = SystemCall(SYS_mmap, nullptr, kGranuleCount * sizeof *cells, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  cells = reinterpret_cast<std::atomic<std::uint16_t>*>(address);  // NOLINT(performance-no-int-to-ptr)
  return address > 0;
}

void RememberLargeBlock(const void* block) {
  const std::uintptr_t granule = GranuleOf(block);
  for (auto seen = lowest_granule.load(); granule < seen && !lowest_granule.compare_exchange_weak(seen, granule);) {
  }
  for (auto seen = highest_granule.load(); granule > seen && !highest_granule.compare_exchange_weak(seen, granule);) {
  }
  cells[granule] = CellValue(block);
}

void ForgetBlock(const void* block) {
  std::atomic<std::uint16_t>& cell = cells[GranuleOf(block) % kGranuleCount];
  if (cell.load(std::memory_order_relaxed) == CellValue(block)) cell = 0;
}

void FreeLargeBlocks() {
  for (std::uintptr_t granule = lowest_granule; granule <= highest_granule; ++granule) {
    const std::uintptr_t value = cells[granule];
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (value != 0) std::free(reinterpret_cast<void*>(granule * kGranuleBytes + (value - 1) * kBlockAlignment));
  }
}

}  // namespace memprofd::record
