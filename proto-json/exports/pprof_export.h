#pragma once

#include <string_view>

#include "core/base/sink.h"
#include "core/query/context_view.h"

namespace memprofd {

// A gzipped perftools.profiles.Profile with one sample for each context. The schema needs counts and sizes.
void ExportPprof(const Question& question, std::string_view profile_name, const Sink& sink);

}  // namespace memprofd
