#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/raw_profile.h"

namespace memprofd {

// What one process allocated, put together so that each block counts once although forked children repeat it. A block
// belongs to the process that allocated it, lives as long as any process has it, and has the accesses of all of them.
//
// A dump has only sums. So where a child both inherits live blocks from a stack and allocates through it, counts and
// sizes are exact, but lifetimes are an estimate, and minimums and maximums are outer bounds.
class ProcessHistory {
 public:
  // Each view is one dump of this process, from any time. Together they give the latest.
  void AddView(const RawProfile& view);

  // Moves to the parent the stacks that this process inherited, with what it added to them. `inherited` is its dump
  // from before its first allocation. Call it after its own children have handed over.
  void HandOver(const RawProfile& inherited, ProcessHistory& parent);

  // One raw dump without histograms, or nothing without a view. Its stack ids count from `first_id`, so that a
  // reader does not fold them with those of a sibling, which may have other libraries at the same addresses.
  std::string ToRawDump(std::uint64_t first_id) const;

 private:
  struct Stack {
    std::string addresses;
    MemInfo own;                          // The latest view of the process's own blocks.
    std::optional<MemInfo> children;      // Their allocations.
    std::uint64_t borrowed_accesses = 0;  // By children, to the process's own blocks.
    std::uint64_t borrowed_density = 0;
    bool is_handed_over = false;

    void AddView(const MemInfo& view);
    MemInfo Total() const;
  };

  Stack& StackOf(std::string_view addresses);
  void TakeLayout(const RawProfile& view);

  int version_ = 0;
  Schema schema_;
  std::vector<RawSegment> segments_;
  std::deque<Stack> stacks_;
  boost::unordered_flat_map<std::string_view, Stack*, std::hash<std::string_view>> by_addresses_;
};

}  // namespace memprofd
