#include "server/lsp/text.h"

#include <algorithm>

namespace memprofd::lsp {
namespace {

std::size_t EndOfLine(std::string_view text, std::size_t start) {
  return std::find_if(text.begin() + start, text.end(), [](char c) { return c == '\n' || c == '\r'; }) - text.begin();
}

std::size_t StartOfNextLine(std::string_view text, std::size_t end) {
  return std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
}

// The first byte of a character stands for all of its units.
std::size_t UnitsOfByte(char c) {
  const auto byte = static_cast<unsigned char>(c);
  if ((byte & 0xC0) == 0x80) return 0;
  return byte >= 0xF0 ? 2 : 1;
}

}  // namespace

Lines SplitLines(std::string_view text) {
  Lines lines;
  for (std::size_t start = 0;;) {
    const std::size_t end = EndOfLine(text, start);
    lines.push_back(text.substr(start, end - start));
    if (end == text.size()) return lines;
    start = StartOfNextLine(text, end);
  }
}

std::size_t Utf16Length(std::string_view utf8) {
  std::size_t units = 0;
  for (const char c : utf8) units += UnitsOfByte(c);
  return units;
}

std::size_t ByteOffset(std::string_view text, TextPosition position) {
  std::size_t at = 0;
  for (std::size_t line = 0; line < position.line && at < text.size(); ++line) {
    at = StartOfNextLine(text, EndOfLine(text, at));
  }
  const std::size_t end = EndOfLine(text, at);
  for (std::size_t units = 0; at < end && (units < position.character || UnitsOfByte(text[at]) == 0); ++at) {
    units += UnitsOfByte(text[at]);
  }
  return at;
}

std::string ApplyEdits(std::string text, std::span<const Edit> edits) {
  for (const Edit& edit : edits) {
    const std::size_t start = ByteOffset(text, edit.start);
    text.replace(start, std::max(start, ByteOffset(text, edit.end)) - start, edit.text);
  }
  return text;
}

}  // namespace memprofd::lsp
