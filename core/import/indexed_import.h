#pragma once

#include "core/base/progress.h"
#include "core/format/indexed_reader.h"
#include "core/write/draft.h"

namespace memprofd {

// Appends every entry of the file to the draft's records, in order. If it has allocation entries, the draft keeps
// only the fields that they have. The summary and the data-access section are left to the caller.
void ImportRecords(const IndexedReader& reader, Draft& draft, const Progress& progress);

}  // namespace memprofd
