#pragma once

#include <compare>
#include <cstddef>
#include <string_view>
#include <vector>

// Text as the protocol counts it: lines end in \n, \r\n or \r, and columns are UTF-16 units. Both start at 0.
namespace memprofd::lsp {

using Lines = std::vector<std::string_view>;

struct TextPosition {
  std::size_t line = 0;
  std::size_t character = 0;

  auto operator<=>(const TextPosition&) const = default;
};

// Without their ends. There is always one more line than there are ends.
Lines SplitLines(std::string_view text);

std::size_t Utf16Length(std::string_view utf8);

TextPosition EndOfText(std::string_view text);

// A position past the end of its line, or of the text, is that end.
std::size_t ByteOffset(std::string_view text, TextPosition position);

}  // namespace memprofd::lsp
