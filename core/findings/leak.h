#pragma once

// Finds the contexts whose live bytes keep rising, from a recording's timeline.
//
// A series is first replaced by its floor: at each time, the least that it has from then on. That takes away whatever
// is freed again. The floor then has to rise in most eighths of the run, or of its second half, and in the last eighth.
// So what is made once, or fills and then stays level, is no leak.

#include <cstdint>

#include "core/base/hash.h"
#include "core/query/selection.h"

namespace memprofd {

// The leaking contexts. If a line's bytes rise only together, all of its contexts with live bytes are among them.
HashSet<ContextIndex> FindLeaks(const Selection& selection);

}  // namespace memprofd
