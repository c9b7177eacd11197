#pragma once

#include <optional>
#include <vector>

#include "core/query/top.h"

namespace memprofd {

// Both lists are in the file's order.
struct SourceReport {
  std::vector<PlaceRow> lines;  // A line that several functions share has the sums of all, and the innermost's place.
  std::vector<PlaceRow> functions;  // Those that are defined in the file.
  std::optional<Md5> file_md5;      // Nothing if it is unknown, or if the file was compiled in several states.
};

// Reads only the contexts through the file. The question needs names.
SourceReport ReportSource(const Question& question, FileIndex file);

}  // namespace memprofd
