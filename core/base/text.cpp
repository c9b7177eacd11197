#include "core/base/text.h"

#include <fmt/format.h>
#include <utf8.h>

#include <array>
#include <numeric>

namespace memprofd {
namespace {

// Puts `replace(byte)` in place of each byte at which `length_of` finds no character.
template <typename Replace>
std::string ReplaceBytes(std::string_view text, std::size_t (*length_of)(std::string_view), Replace replace) {
  std::string replaced;
  while (!text.empty()) {
    const std::size_t length = length_of(text);
    replaced += text.substr(0, length);
    if (length == 0) replaced += replace(text.front());
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return replaced;
}

std::string Escaped(char byte) { return fmt::format("\\x{:02x}", byte & 0xff); }

}  // namespace

void AssignLowerCase(std::string& lowered, std::string_view text) {
  lowered = text;
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

std::string LowerCase(std::string_view text) {
  std::string lowered;
  AssignLowerCase(lowered, text);
  return lowered;
}

std::vector<std::string_view> SplitWords(std::string_view text, char separator) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    if (end > start) words.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return words;
}

std::size_t Utf8Length(std::string_view text) {
  constexpr std::size_t kMaxCharacterBytes = 4;
  const std::string_view start = text.substr(0, kMaxCharacterBytes);
  const auto* end = start.begin();
  if (utf8::find_invalid(start.begin(), start.end()) != end) utf8::unchecked::next(end);
  return end - start.begin();
}

char32_t CodePoint(std::string_view character) { return utf8::unchecked::peek_next(character.begin()); }

std::size_t PrintableLength(std::string_view text) {
  if (text[0] >= ' ' && text[0] <= '~') return 1;
  const std::size_t length = Utf8Length(text);
  const char32_t code = length == 0 ? 0 : CodePoint(text.substr(0, length));
  return code < 0xa0 || code == 0x2028 || code == 0x2029 || code == 0xfffe || code == 0xffff ? 0 : length;
}

std::string ReplaceUnprintable(std::string_view text, char replacement) {
  return ReplaceBytes(text, PrintableLength, [&](char) { return replacement; });
}

std::string Printable(std::string_view text) { return ReplaceBytes(text, PrintableLength, Escaped); }

std::string WithStrayBytesEscaped(std::string_view text) { return ReplaceBytes(text, Utf8Length, Escaped); }

std::string WithStrayBytesReplaced(std::string_view text) {
  return ReplaceBytes(text, Utf8Length, [](char) { return "\xef\xbf\xbd"; });
}

std::size_t EditDistance(std::string_view typed, std::string_view word, std::size_t limit) {
  if (typed.size() > word.size() + limit || word.size() > std::min(typed.size() + limit, kMaxComparedChars)) {
    return limit + 1;
  }
  // The last three rows of the table of distances between prefixes.
  std::array<std::array<std::size_t, kMaxComparedChars + 1>, 3> rows;
  std::iota(rows[0].begin(), rows[0].end(), 0);
  for (std::size_t i = 1; i <= typed.size(); ++i) {
    auto& row = rows[i % 3];
    const auto& above = rows[(i - 1) % 3];
    std::size_t row_min = row[0] = i;
    for (std::size_t j = 1; j <= word.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (typed[i - 1] == word[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && typed[i - 1] == word[j - 2] && typed[i - 2] == word[j - 1]) {
        row[j] = std::min(row[j], rows[(i - 2) % 3][j - 2] + 1);
      }
      row_min = std::min(row_min, row[j]);
    }
    if (row_min > limit) return limit + 1;
  }
  return rows[typed.size() % 3][word.size()];
}

std::string ShellQuoted(std::string_view word) {
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + '\'';
}

}  // namespace memprofd
