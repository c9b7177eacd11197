#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memprofd {

// Without the white space around it.
inline std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\n\r\f\v";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

// Changes only ASCII letters.
std::string LowerCase(std::string_view text);
// The same into a string that a loop reuses, which spares it an allocation each time.
void AssignLowerCase(std::string& lowered, std::string_view text);

inline constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
inline std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

// What follows the last slash.
inline std::string_view FileNameOf(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// The pieces between the separators, without empty ones.
std::vector<std::string_view> SplitWords(std::string_view text, char separator);

// Nothing unless all of the text is one number that fits. An integer may have a `base`.
template <typename T, typename... Base>
std::optional<T> ParseWhole(std::string_view text, Base... base) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

// The bytes of the well-formed character that the text starts with, or 0. The text is not empty.
std::size_t Utf8Length(std::string_view text);
// Of one well-formed character.
char32_t CodePoint(std::string_view character);
// As Utf8Length, but 0 for a control character (C0, DEL, C1), a line or paragraph separator, U+FFFE and U+FFFF too.
std::size_t PrintableLength(std::string_view text);
// With a replacement for each byte of what is not printable.
std::string ReplaceUnprintable(std::string_view text, char replacement);
// The same with \xNN for each, so that the text can neither break a line nor steer a terminal.
std::string Printable(std::string_view text);

// Valid UTF-8, in which each byte that was not is written as \xe9, or as U+FFFD.
std::string WithStrayBytesEscaped(std::string_view text);
std::string WithStrayBytesReplaced(std::string_view text);

inline constexpr std::size_t kMaxComparedChars = 64;

// How many characters have to be added, removed, changed or swapped to turn what was typed into a known word.
// The result is some number above `limit` if it takes more, or if the word has more than kMaxComparedChars.
std::size_t EditDistance(std::string_view typed, std::string_view word, std::size_t limit = kMaxComparedChars);

// One word for a POSIX shell.
std::string ShellQuoted(std::string_view word);

}  // namespace memprofd
