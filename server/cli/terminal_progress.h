#pragma once

#include "core/base/progress.h"

namespace memprofd {

// Shows one line of progress, but only if standard error is a terminal and the work has taken a while. The line is
// wiped when a step is done and when the last copy of the result goes. Reports may come from any thread.
Progress TerminalProgress();

}  // namespace memprofd
