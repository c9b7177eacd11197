#pragma once

#include <string>
#include <vector>

#include "server/api/call.h"

namespace memprofd {

// What a reader who sees no log has to know of the call's open profiles. Call it before the call asks a question.
std::vector<std::string> CaveatsOf(const Call& call);

}  // namespace memprofd
