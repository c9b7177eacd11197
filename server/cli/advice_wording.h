#pragma once

#include "core/base/advice.h"

namespace memprofd {

// The step in terms of this program's flags, commands and routes.
std::string_view WordsFor(NextStep step);

}  // namespace memprofd
