#pragma once

#include <cstddef>
#include <string_view>

#include "core/model/hint.h"

namespace memprofd {

// The instruction that loads a hint stands within this many bytes of its call.
inline constexpr std::size_t kHintReachBytes = 48;

// Whether the symbol is an operator new or new[] that takes a __hot_cold_t.
bool TakesHint(std::string_view symbol);

// The hint that a call of such an operator passes, from the x86-64 code that ends where the call starts. kUnknown
// unless it is a constant.
ActualHint HintPassedTo(std::string_view symbol, std::string_view code_before);

}  // namespace memprofd
