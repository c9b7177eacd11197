#pragma once

#include "core/base/sink.h"
#include "core/index/profile.h"

namespace memprofd {

// Every record and the data-access section, as `llvm-profdata merge` 22 reads them.
void ExportYaml(const Profile& profile, const Sink& sink);

}  // namespace memprofd
