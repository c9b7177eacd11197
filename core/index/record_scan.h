#pragma once

#include <cstdint>
#include <stop_token>
#include <vector>

#include "core/format/indexed_reader.h"
#include "core/index/position_set.h"

namespace memprofd {

// What the records hold, copies included.
struct RecordCounts {
  std::uint64_t records = 0;
  std::uint64_t alloc_functions = 0;
  std::uint64_t alloc_sites = 0;
  std::uint64_t call_sites = 0;
};

struct AllocRecord {
  RecordRef record;
  std::uint64_t sites_before = 0;  // The allocation sites of the records before it.
};

// The first pass over the records, which needs no frames.
struct RecordScan {
  static constexpr std::uint64_t kMaxAllocSites = 1ULL << 31;

  RecordScan(const IndexedReader& reader, const std::stop_token& stop);

  RecordCounts counts;
  std::vector<AllocRecord> alloc_records;  // Those with an allocation site, in file order.
  PositionSet alloc_stacks;
  LargeVector<StackPosition> alloc_stack_list;
};

}  // namespace memprofd
