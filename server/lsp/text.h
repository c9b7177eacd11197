#pragma once

#include <compare>
#include <cstddef>
#include <span>
#include <string>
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

// A position past the end of its line, or of the text, is that end.
std::size_t ByteOffset(std::string_view text, TextPosition position);

// Replaces a range, by default the whole text. An end before the start is the start.
struct Edit {
  std::string_view text;
  TextPosition start;
  TextPosition end{SIZE_MAX, SIZE_MAX};
};

// Each edit's positions count in the result of the one before.
std::string ApplyEdits(std::string text, std::span<const Edit> edits);

}  // namespace memprofd::lsp
