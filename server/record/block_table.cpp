#include "server/record/block_table.h"

#include <algorithm>

namespace memprofd::record {

void BlockTable::Region::Resize(std::uint32_t new_capacity) {
  std::vector<Slot> old(new_capacity);
  slots.swap(old);
  capacity = new_capacity;
  max_count = capacity * 3 / 5;
  for (const Slot& slot : old) {
    if (slot.key != 0) slots[PlaceOf(slot.key)] = slot;
  }
}

BlockTable::Region& BlockTable::SelectRegion(std::uint64_t number) {
  // An allocator that never reuses an address would leave ever more empty tables.
  if (regions_.size() > next_sweep_size_) {
    std::erase_if(regions_, [](const auto& entry) { return entry.second.count == 0; });
    next_sweep_size_ = std::max(next_sweep_size_, 2 * regions_.size());
    recent_ = {};
  }
  // A small heap can afford nearly empty tables, in which a search seldom takes a second step.
  constexpr std::size_t kSmallHeapRegions = 16;
  Region& region = regions_.try_emplace(number, regions_.size() < kSmallHeapRegions ? 1024 : 16).first->second;
  recent_[RecentIndexOf(number)] = {number, &region};
  return region;
}

const Block* BlockTable::Find(std::uint64_t address) const {
  const auto region = regions_.find(address / kRegionBytes);
  if (region == regions_.end()) return nullptr;
  const Slot& slot = region->second.slots[region->second.PlaceOf(KeyOf(address))];
  return slot.key == 0 ? nullptr : &slot.block;
}

}  // namespace memprofd::record
