#pragma once

#include <cstdint>
#include <string>

#include "core/base/progress.h"
#include "core/write/draft.h"

namespace memprofd {

// V0 and V1 spell out the stack of every entry. This many frames are 4 GiB.
inline constexpr std::uint64_t kMaxSpelledOutFrames = 1ULL << 29;

// The bytes of an indexed profile of MemProf version 0 to 4. Equal drafts give equal bytes. Before V4, callees and
// the data-access section are left out, and V0 has no recording section.
std::string WriteIndexed(const Draft& draft, int version, const Progress& progress = {});

}  // namespace memprofd
