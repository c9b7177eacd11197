#include "proto-json/answers/json_writer.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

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
  const std::uint64_t marks =
      word | any_below(word, ' ') | any_below(word ^ kEveryByte * '"', 1) | any_below(word ^ kEveryByte * '\\', 1);
  return (marks & kEveryByte * 0x80) != 0;
}

// The length of the well-formed multi-byte sequence at the start of `text`, or 0.
std::size_t Utf8Length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  // The second byte's range rules out overlong forms, surrogates and values past U+10FFFF.
  const unsigned least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
  const unsigned most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
  if (byte(1) < least || byte(1) > most) return 0;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
  }
  return length;
}

// Moves one character from the front of `text` to `out`.
char* EscapeCharacter(std::string_view& text, char* out) {
  const auto byte = static_cast<unsigned char>(text.front());
  std::size_t length = 1;
  if (byte >= 0x80) {
    length = Utf8Length(text);
    out = length == 0 ? std::copy_n("\\ufffd", kMaxEscapeChars, out) : std::copy_n(text.begin(), length, out);
  } else if (byte < ' ') {
    out = std::copy_n("\\u00", 4, out);
    *out++ = kHexDigits[byte >> 4];
    *out++ = kHexDigits[byte & 0xf];
  } else {
    if (byte == '"' || byte == '\\') *out++ = '\\';
    *out++ = text.front();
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
