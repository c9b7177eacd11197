#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/format/data_access.h"
#include "core/format/layout.h"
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

// A profile on its way to a file. Entries only refer to their stacks, so its size follows that of a V2 file and
// not that of the expanded records. Everything in the pools is written, so add only what an entry uses.
class Draft {
 public:
  StackPool stacks;
  InfoPool infos;
  std::optional<DataAccess> data_access;
  std::optional<StoredSummary> summary;  // Computed from the entries when absent.

  // In order of first appearance.
  std::span<const DraftRecord> records() const { return records_; }
  std::span<DraftRecord> records() { return records_; }
  // Created if need be. Valid until the next call.
  DraftRecord& RecordOf(Guid guid);

  // Leaves one call site for each stack of a record, with the callees of all.
  void UniteCallSites();

 private:
  std::vector<DraftRecord> records_;
  HashMap<Guid, std::size_t> record_indexes_;
};

}  // namespace memprofd
