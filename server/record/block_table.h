#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <utility>
#include <vector>

namespace memprofd::record {

// Its first word is packed by hand, since compilers build bit-fields in memory and then stall on reading them back.
#pragma pack(push, 4)
struct Block {
  static constexpr std::uint64_t kSizeMask = (std::uint64_t{1} << 48) - 1;
  static constexpr std::uint64_t kCpuMask = (1 << 14) - 1;
  static constexpr std::uint64_t kCounted = std::uint64_t{1} << 62;
  static constexpr std::uint64_t kInherited = std::uint64_t{1} << 63;

  static std::uint64_t Packed(std::uint64_t size, std::uint64_t cpu, bool is_counted) {
    return (size & kSizeMask) | (cpu & kCpuMask) << 48 | (is_counted ? kCounted : 0);
  }
  std::uint64_t size() const { return packed & kSizeMask; }
  std::uint16_t cpu() const { return packed >> 48 & kCpuMask; }
  // Whether its accesses are counted.
  bool is_counted() const { return (packed & kCounted) != 0; }
  // Whether it is another process's, which has it no longer.
  bool is_inherited() const { return (packed & kInherited) != 0; }

  std::uint64_t packed;
  std::uint64_t start_ns;
  std::uint32_t series;
};
#pragma pack(pop)

// The live blocks of one process, by address. Each 256 KiB of addresses have a hash table of their own: neighbours
// then stay in the cache together, a key has 32 bits, and growing never holds two large tables. A small block takes 40
// to 60 bytes.
class BlockTable {
 public:
  // The block at this address, and whether it is new and has yet to be filled in.
  [[gnu::always_inline]] std::pair<Block*, bool> Insert(std::uint64_t address) {
    Region& region = RegionOf(address);
    if (region.count == region.max_count) [[unlikely]] {
      region.Resize(region.capacity + region.capacity / 2);
    }
    Slot& slot = region.slots[region.PlaceOf(KeyOf(address))];
    const bool is_new = slot.key == 0;
    slot.key = KeyOf(address);
    region.count += is_new ? 1 : 0;
    return {&slot.block, is_new};
  }

  // False if there is none.
  [[gnu::always_inline]] bool Take(std::uint64_t address, Block& block) {
    Region& region = RegionOf(address);
    const std::uint32_t place = region.PlaceOf(KeyOf(address));
    if (region.slots[place].key == 0) return false;
    block = region.slots[place].block;
    region.Erase(place);
    return true;
  }

  const Block* Find(std::uint64_t address) const;

  // Calls `visit(address, block)`.
  template <typename Visit>
  void ForEach(Visit visit) const {
    for (const auto& [number, region] : regions_) {
      for (const Slot& slot : region.slots) {
        if (slot.key != 0) visit(number * kRegionBytes + slot.key - 1, slot.block);
      }
    }
  }

 private:
  static constexpr std::uint64_t kRegionBytes = 256 << 10;
  static constexpr std::size_t kRecentRegions = 1024;

  struct Slot {
    Block block;
    std::uint32_t key;  // 0 if it is empty.
  };

  // Linear probing. A general table loads a group of tags just after storing one of them, which stalls whenever an
  // address is freed and allocated again at once.
  struct Region {
    explicit Region(std::uint32_t first_capacity) { Resize(first_capacity); }

    std::uint32_t HomeOf(std::uint32_t key) const {
      return (key * std::uint64_t{0x9e3779b97f4a7c15} >> 32) * capacity >> 32;
    }
    std::uint32_t After(std::uint32_t place) const { return place + 1 == capacity ? 0 : place + 1; }
    // Where the key is, or would go.
    std::uint32_t PlaceOf(std::uint32_t key) const {
      std::uint32_t place = HomeOf(key);
      while (slots[place].key != key && slots[place].key != 0) place = After(place);
      return place;
    }
    // Moves up each later slot whose search would pass the gap.
    void Erase(std::uint32_t gap) {
      for (std::uint32_t place = After(gap); slots[place].key != 0; place = After(place)) {
        // The differences wrap around, which keeps the order of a circle.
        if (place - HomeOf(slots[place].key) >= place - gap) {
          slots[gap] = slots[place];
          gap = place;
        }
      }
      slots[gap].key = 0;
      --count;
    }
    void Resize(std::uint32_t new_capacity);

    std::vector<Slot> slots;
    std::uint32_t capacity = 0;
    std::uint32_t count = 0;
    std::uint32_t max_count = 0;
  };

  static std::uint32_t KeyOf(std::uint64_t address) { return address % kRegionBytes + 1; }
  // The arenas of threads lie 256 regions apart.
  static std::size_t RecentIndexOf(std::uint64_t number) { return (number + number / 256 * 37) % kRecentRegions; }
  Region& RegionOf(std::uint64_t address) {
    const Recent& recent = recent_[RecentIndexOf(address / kRegionBytes)];
    return recent.number == address / kRegionBytes ? *recent.region : SelectRegion(address / kRegionBytes);
  }
  Region& SelectRegion(std::uint64_t number);

  struct Recent {
    std::uint64_t number = UINT64_MAX;
    Region* region = nullptr;
  };

  std::unordered_map<std::uint64_t, Region> regions_;
  std::array<Recent, kRecentRegions> recent_;
  std::size_t next_sweep_size_ = kRecentRegions;
};

}  // namespace memprofd::record
