#pragma once

#include <cstdint>
#include <vector>

#include "core/query/selection.h"

namespace memprofd {

// What the blocks of one type from one line would save: with the members in another order, or for a control block,
// with make_shared.
struct TypeSaving {
  std::uint32_t line = 0;  // The first visible one.
  const DataType* type = nullptr;
  std::uint64_t saved_size = 0;  // In the allocator's chunks.
  std::vector<ContextIndex> contexts;
};

// The metric is the bytes that count: those at the peak, or all. It needs names.
std::vector<TypeSaving> FindTypeSavings(const Selection& selection, Metric metric);

}  // namespace memprofd
