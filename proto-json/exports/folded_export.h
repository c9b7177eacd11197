#pragma once

#include "core/base/sink.h"
#include "core/query/context_view.h"

namespace memprofd {

// One line for each context, root first, as flamegraph.pl and speedscope read it.
void ExportFolded(const Question& question, Metric metric, const Sink& sink);

}  // namespace memprofd
