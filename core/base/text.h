#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace memprofd {

// Without the white space around it.
inline std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\r\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

inline constexpr std::size_t kMaxComparedChars = 64;

// How many characters have to be added, removed, changed or swapped to turn what was typed into a known word.
// The result is some number above `limit` if it takes more, or if the word has more than kMaxComparedChars.
std::size_t EditDistance(std::string_view typed, std::string_view word, std::size_t limit = kMaxComparedChars);

}  // namespace memprofd
