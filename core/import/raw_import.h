#pragma once

#include <string>
#include <vector>

#include "core/format/raw_profile.h"
#include "core/import/address_resolver.h"
#include "core/import/raw_conversion.h"
#include "core/write/draft.h"

namespace memprofd {

// Who had the dump written, which decides what it may lack and what the user can do about that.
enum class RawOrigin { kProgram, kRecordCommand };

// Appends the entries that llvm-profdata would make of the dump, in its order, and keeps in the draft only the
// fields that they have. The resolver has to fill this draft's pool.
RawSummary ImportRaw(const RawProfile& raw, AddressResolver& resolver, Draft& draft, std::vector<std::string>& warnings,
                     const Progress& progress, RawOrigin origin = RawOrigin::kProgram);

}  // namespace memprofd
