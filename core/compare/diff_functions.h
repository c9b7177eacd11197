#pragma once

#include "core/query/context_view.h"

namespace memprofd {

// Readies two questions for a comparison: it gives each function its counterpart, so that filters treat the two sides
// alike. That is the function with the same GUID, unless both sides have names and these show that a lambda's number,
// a `.__uniq` suffix or an ABI tag has changed.
void PairFunctions(Question& base, Question& current);

}  // namespace memprofd
