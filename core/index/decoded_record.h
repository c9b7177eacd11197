#pragma once

#include <cstdint>
#include <optional>

#include "core/format/indexed_reader.h"

namespace memprofd {

// A record's entries with the allocations largest first in `sort_by`, ties as stored; without a field, as stored.
// Stacks and statistics stay in the file, so the size follows the number of sites and not their depth.
RecordEntries DecodeRecord(const IndexedReader& reader, const RecordRef& record, std::optional<Field> sort_by);

struct SiteCounts {
  std::uint64_t alloc_sites = 0;
  std::uint64_t call_sites = 0;
};

SiteCounts CountSites(const IndexedReader& reader, const RecordRef& record);

}  // namespace memprofd
