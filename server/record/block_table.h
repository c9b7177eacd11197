#pragma once

#include <cstdint>

#include "core/base/hash.h"

namespace memprofd::record {

#pragma pack(push, 4)
struct Block {
  std::uint64_t size : 48;
  std::uint64_t cpu : 14;
  std::uint64_t is_counted : 1;    // Its accesses are.
  std::uint64_t is_inherited : 1;  // It is another process's, which has it no longer.
  std::uint64_t start_ns;
  std::uint32_t series;
};
#pragma pack(pop)

// The live blocks of one process, by address. Each few MiB of addresses have a hash table of their own: neighbours
// then share their cache lines, a key has 32 bits, and growing never holds two large tables. A block takes 29 to 57
// bytes.
class BlockTable {
 public:
  // The block at this address, and whether it is new and has yet to be filled in.
  std::pair<Block*, bool> Insert(std::uint64_t address) {
    const auto [at, is_new] = RegionOf(address).try_emplace(OffsetOf(address));
    return {&at->second, is_new};
  }

  // False if there is none.
  bool Take(std::uint64_t address, Block& block) {
    Region& region = RegionOf(address);
    const auto at = region.find(OffsetOf(address));
    if (at == region.end()) return false;
    block = at->second;
    region.erase(at);
    return true;
  }

  const Block* Find(std::uint64_t address) const {
    const auto region = regions_.find(address / kRegionBytes);
    if (region == regions_.end()) return nullptr;
    const auto at = region->second.find(OffsetOf(address));
    return at == region->second.end() ? nullptr : &at->second;
  }

  // Calls `visit(address, block)`.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [number, region] : regions_) {
      for (const auto& [offset, block] : region) visit(number * kRegionBytes + offset, block);
    }
  }

 private:
  static constexpr std::uint64_t kRegionBytes = 4 << 20;
  using Region = HashMap<std::uint32_t, Block>;

  static std::uint32_t OffsetOf(std::uint64_t address) { return address % kRegionBytes; }

  Region& RegionOf(std::uint64_t address) {
    if (address / kRegionBytes == last_number_) return *last_;
    // An allocator that never reuses an address would leave ever more empty tables.
    if (regions_.size() > next_sweep_size_) {
      erase_if(regions_, [](const auto& entry) { return entry.second.empty(); });
      next_sweep_size_ = std::max(next_sweep_size_, 2 * regions_.size());
    }
    last_number_ = address / kRegionBytes;
    return *(last_ = &regions_[last_number_]);
  }

  HashMap<std::uint64_t, Region> regions_;
  std::uint64_t last_number_ = UINT64_MAX;
  Region* last_ = nullptr;
  std::size_t next_sweep_size_ = 256;
};

}  // namespace memprofd::record
