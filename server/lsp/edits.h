#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "server/lsp/text.h"

namespace memprofd::lsp {

// Replaces a range, by default the whole text. An end before the start is the start.
struct Edit {
  std::string_view text;
  TextPosition start;
  TextPosition end{SIZE_MAX, SIZE_MAX};
};

// Each edit's positions count in the result of the one before. Whatever their order, the time is that of one pass over
// the text, and logarithmic for each edit.
std::string ApplyEdits(std::string_view text, std::span<const Edit> edits);

}  // namespace memprofd::lsp
