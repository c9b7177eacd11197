#include "proto-json/answers/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include "core/base/text.h"
#include "core/format/byte_cursor.h"

namespace memprofd {
namespace {

constexpr std::size_t kMaxNumberChars = 32;
constexpr std::size_t kMaxEscapeChars = 6;
constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::uint64_t kEveryByte = 0x0101010101010101;

// Whether any of eight bytes is a control character, a quote, a backslash or not ASCII.
bool NeedsCare(std::uint64_t word) {
  const auto any_below = [](std::uint64_t bytes, std::uint64_t limit) { return (bytes - kEveryByte * limit) & ~bytes; };
  const std::uint64_t marks = word | (word + kEveryByte) | any_below(word, ' ') |
                              any_below(word ^ kEveryByte * '"', 1) | any_below(word ^ kEveryByte * '\\', 1);
  return (marks & kEveryByte * 0x80) != 0;
}

// Moves one character from the front of `text` to `out`. What is not printable is escaped even where JSON would allow
// it, so that the result is safe on a terminal, and valid YAML.
char* EscapeCharacter(std::string_view& text, char* out) {
  std::size_t length = PrintableLength(text);
  if (length != 0) {
    if (text.front() == '"' || text.front() == '\\') *out++ = '\\';
    out = std::copy_n(text.begin(), length, out);
  } else {
    length = Utf8Length(text);
    const unsigned code = length == 0 ? 0xfffd : CodePoint(text.substr(0, length));
    out = std::copy_n("\\u", 2, out);
    for (const int shift : {12, 8, 4, 0}) *out++ = kHexDigits[code >> shift & 0xf];
  }
  text.remove_prefix(std::max<std::size_t>(length, 1));
  return out;
}

// The eight hex digits of a number, in the order in which they are stored.
std::uint64_t HexDigits(std::uint32_t bits) {
  std::uint64_t nibbles = bits;
  nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
  nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
  nibbles = (nibbles | nibbles << 4) & kEveryByte * 0xf;
  const std::uint64_t is_letter = (nibbles + kEveryByte * 6) >> 4 & kEveryByte;
  return __builtin_bswap64(nibbles + kEveryByte * '0' + is_letter * ('a' - '0' - 10));
}

template <typename T>
char* PutNumber(char* out, T number) {
  return std::to_chars(out, out + kMaxNumberChars, number).ptr;
}

}  // namespace

JsonWriter& JsonWriter::Value(std::string_view text) {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  char* out = Reserve(text.size() * kMaxEscapeChars + 2);
  *out++ = '"';
  while (!text.empty()) {
    if (text.size() >= kWord && !NeedsCare(LoadUnaligned<std::uint64_t>(&text.front()))) {
      out = std::copy_n(text.begin(), kWord, out);
      text.remove_prefix(kWord);
    } else {
      out = EscapeCharacter(text, out);
    }
  }
  *out++ = '"';
  return Commit(out, true);
}

JsonWriter& JsonWriter::Value(double number) {
  return std::isfinite(number) ? Commit(PutNumber(Reserve(kMaxNumberChars), number), true) : Value(std::nullopt);
}

JsonWriter& JsonWriter::Value(float number) {
  return std::isfinite(number) ? Commit(PutNumber(Reserve(kMaxNumberChars), number), true) : Value(std::nullopt);
}

JsonWriter& JsonWriter::Signed(std::int64_t number) {
  return Commit(PutNumber(Reserve(kMaxNumberChars), number), true);
}

JsonWriter& JsonWriter::Unsigned(std::uint64_t number) {
  return Commit(PutNumber(Reserve(kMaxNumberChars), number), true);
}

JsonWriter& JsonWriter::HexString(std::uint64_t bits) {
  const std::array<std::uint64_t, 2> digits = {HexDigits(static_cast<std::uint32_t>(bits >> 32)),
                                               HexDigits(static_cast<std::uint32_t>(bits))};
  char* out = std::copy_n("\"0x", 3, Reserve(kMaxNumberChars));
  std::memcpy(out, digits.data(), sizeof digits);
  out[sizeof digits] = '"';
  return Commit(out + sizeof digits + 1, true);
}

}  // namespace memprofd
