#pragma once

#include <string>

#include "core/write/draft.h"

namespace memprofd {

// Appends the draft's recording section, if it has anything for one, to the indexed profile that was written from it.
// core/format/recording_section.h has the layout.
void AppendRecordingSection(const Draft& draft, std::string& file);

}  // namespace memprofd
