#pragma once

#include <string>
#include <string_view>

namespace memprofd {

// The same document with a line for each member. Throws kTooLarge if it has over 4 MiB, or would then have 32 MiB.
std::string IndentedJson(std::string_view json);

}  // namespace memprofd
