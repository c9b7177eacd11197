#pragma once

#include <string_view>
#include <vector>

#include "core/source/function_places.h"
#include "server/lsp/answers.h"
#include "server/lsp/local_files.h"

namespace memprofd::lsp {

// How a text relates to the one that the binary was built from.
struct SourceMatch {
  bool is_same_file = false;          // As opposed to another file of that name.
  bool is_changed = false;            // As far as that shows.
  std::vector<FunctionPlace> places;  // For each function of the report.
  std::size_t similarity = 0;         // Of two texts, the one with more is closer to what was built.
};

// `workspace` is the editor's root directory, or empty.
SourceMatch MatchSource(const FileReport& report, const Path& path, std::string_view text, const Path& workspace);

}  // namespace memprofd::lsp
