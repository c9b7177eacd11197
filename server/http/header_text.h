#pragma once

#include <algorithm>
#include <string_view>

#include "core/base/text.h"

namespace memprofd::http {

inline bool EqualsIgnoringCase(std::string_view left, std::string_view right) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter; };
  return std::ranges::equal(left, right, {}, lower, lower);
}

// Removes the first item of a list, and gives it without white space.
inline std::string_view TakeItem(std::string_view& list, char separator) {
  const std::string_view item = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(list.size(), item.size() + 1));
  return Trimmed(item);
}

}  // namespace memprofd::http
