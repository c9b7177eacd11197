#include "core/index/record_scan.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "core/base/parallel.h"

namespace memprofd {
namespace {

// The records' `sites_before` count from the first of these.
void ScanRecords(const IndexedReader& reader, std::span<const RecordRef> records, const std::stop_token& stop,
                 PositionSet& alloc_stacks, RecordCounts& counts, std::vector<AllocRecord>& alloc_records) {
  for (const RecordRef& record : records) {
    ThrowIfStopped(stop);
    std::uint64_t alloc_sites = 0;
    std::uint64_t call_sites = 0;
    const ByteCursor calls = reader.ForEachAlloc(record, [&](const AllocEntry& entry) {
      alloc_stacks.Insert(reader.Locate(entry.stack));
      ++alloc_sites;
    });
    reader.ForEachCall(calls, [&](const CallEntry&) { ++call_sites; });
    if (alloc_sites > 0) alloc_records.push_back({record, counts.alloc_sites});
    counts.alloc_sites += alloc_sites;
    counts.call_sites += call_sites;
  }
}

}  // namespace

RecordScan::RecordScan(const IndexedReader& reader, const std::stop_token& stop)
    : alloc_stacks(reader.position_limit()) {
  const std::vector<RecordRef> records = reader.ListRecords();
  // Two halves by bytes, and no more, since each needs a set of its own.
  const std::uint64_t middle_offset =
      records.empty() ? 0 : std::midpoint(records.front().offset, records.back().offset);
  const auto middle =
      std::ranges::find_if(records, [&](const RecordRef& record) { return record.offset > middle_offset; });
  PositionSet later_stacks(reader.position_limit());
  RecordCounts later_counts;
  std::vector<AllocRecord> later_records;
  RunBoth([&] { ScanRecords(reader, {records.begin(), middle}, stop, alloc_stacks, counts, alloc_records); },
          [&] { ScanRecords(reader, {middle, records.end()}, stop, later_stacks, later_counts, later_records); });
  alloc_stacks.InsertAll(later_stacks);
  for (const auto& [record, sites_before] : later_records)
    alloc_records.push_back({record, counts.alloc_sites + sites_before});
  counts.records = records.size();
  counts.alloc_sites += later_counts.alloc_sites;
  counts.call_sites += later_counts.call_sites;
  counts.alloc_functions = alloc_records.size();
  if (counts.alloc_sites > kMaxAllocSites) {
    Fail(ErrorCode::kTooLarge, "the profile has more than {} allocation sites", kMaxAllocSites);
  }
  alloc_stack_list = alloc_stacks.Seal();
}

}  // namespace memprofd
