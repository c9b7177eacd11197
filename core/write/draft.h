#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/format/data_access.h"
#include "core/format/layout.h"
#include "core/model/recording.h"
#include "core/write/info_pool.h"
#include "core/write/stack_pool.h"

namespace memprofd {

struct DraftAlloc {
  StackIndex stack = 0;
  InfoIndex info = 0;
};

struct DraftCall {
  StackIndex stack = 0;
  std::vector<Guid> callees;
};

struct DraftRecord {
  Guid guid{};
  std::vector<DraftAlloc> allocs;
  std::vector<DraftCall> calls;
};

// What a recording has beyond LLVM's fields.
struct DraftRecording {
  RecordedRun run;
  std::vector<HeapCounters> rows;
  std::vector<std::uint32_t> row_of_info;  // By InfoIndex. The copies of an observation share a row.
  HeapTimeline timeline;
  std::map<std::uint32_t, AccessHistogram> histograms;  // By row.

  const HeapCounters& CountersOf(InfoIndex info) const { return rows[row_of_info[info]]; }
};

// A profile on its way to a file. Entries only refer to their stacks, so its size follows that of a V2 file and
// not that of the expanded records. Everything in the pools is written, so add only what an entry uses.
class Draft {
 public:
  StackPool stacks;
  InfoPool infos;
  std::optional<DataAccess> data_access;
  std::optional<StoredSummary> summary;  // Computed from the entries when absent.
  std::optional<DraftRecording> recording;
  std::vector<std::string> missed;  // See RecordingSection::missed.

  // In order of first appearance.
  std::span<const DraftRecord> records() const { return records_; }
  std::span<DraftRecord> records() { return records_; }
  // Created if need be. Valid until the next call.
  DraftRecord& RecordOf(Guid guid);
  // Of one that exists.
  const DraftRecord& FindRecord(Guid guid) const { return records_[record_indexes_.at(guid)]; }

  // Leaves one call site for each stack of a record, with the callees of all.
  void UniteCallSites();

 private:
  std::vector<DraftRecord> records_;
  HashMap<Guid, std::size_t> record_indexes_;
};

}  // namespace memprofd
