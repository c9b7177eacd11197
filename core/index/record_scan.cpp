#include "core/index/record_scan.h"

namespace memprofd {

RecordScan::RecordScan(const IndexedReader& reader, const std::stop_token& stop)
    : alloc_stacks(reader.position_limit()) {
  for (const RecordRef& record : reader.ListRecords()) {
    ThrowIfStopped(stop);
    std::uint64_t alloc_sites = 0;
    const ByteCursor calls = reader.ForEachAlloc(record, [&](const AllocEntry& entry) {
      alloc_stacks.Insert(reader.Locate(entry.stack));
      ++alloc_sites;
    });
    reader.ForEachCall(calls, [&](const CallEntry&) { ++counts.call_sites; });
    if (alloc_sites > 0) alloc_records.push_back({record, counts.alloc_sites});
    ++counts.records;
    counts.alloc_sites += alloc_sites;
  }
  counts.alloc_functions = alloc_records.size();
  if (counts.alloc_sites > kMaxAllocSites) {
    Fail(ErrorCode::kTooLarge, "the profile has more than {} allocation sites", kMaxAllocSites);
  }
  alloc_stack_list = alloc_stacks.Seal();
}

}  // namespace memprofd
