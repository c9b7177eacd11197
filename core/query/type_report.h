#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/query/context_view.h"
#include "core/symbols/type_layout.h"

namespace memprofd {

struct MemberAccesses {
  std::uint64_t count = 0;
  bool is_saturated = false;  // A block had more than its counter holds.
  bool is_shared = false;     // One of its counters covers another member too.
};

// A type's layout, and what the contexts that pass the filter did with it.
struct TypeReport {
  const BlockType* type = nullptr;  // Of one object.
  Totals totals;                    // Of the blocks that hold it: alone, in an array or in a container's node.
  std::vector<Hole> holes;
  std::uint64_t padding = 0;
  std::optional<Packing> packing;
  std::vector<MemberAccesses> accesses;  // By member. None without histograms.
  bool are_accesses_scaled = false;      // From the start of an array that is longer than a histogram.
};

// Takes a row's name, with or without "[]" and its namespaces. Throws kNotFound or kAmbiguous. It needs names.
TypeReport ReportType(const Question& question, std::string_view name);

}  // namespace memprofd
