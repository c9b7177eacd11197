#pragma once

#include <optional>
#include <set>
#include <variant>

#include "core/model/held.h"
#include "core/query/context_view.h"
#include "core/query/paging.h"

namespace memprofd {

struct InFunction {
  Guid guid{};
  std::optional<std::uint32_t> line_offset;
};

struct InFile {
  FileIndex file{};
  std::optional<std::uint32_t> line;
};

// Which contexts are wanted: all, those with a frame at a place, or those with an id.
using ContextScope = std::variant<std::monostate, InFunction, InFile, ContextId>;

struct FoundContext {
  ContextIndex index{};
  AllocType type = AllocType::kNotCold;
  Totals totals;
  std::optional<std::size_t> first_visible;  // An index into the stored stack.
  MemInfo info;                              // Of all observations.
  Held held;
  std::size_t observations = 0;
  // Why it is not cold: which threshold some observation misses.
  bool is_short_lived = false;
  bool is_dense = false;
  bool is_uncounted = false;  // The accesses of some observation are not known.
  Temperature warmest{};      // The shortest lifetime and the highest density, each of any observation.
};

struct FoundContexts {
  Totals totals;
  Page<FoundContext> page;  // Largest first, ties in file order.
  std::set<Guid> hidden;    // Of the functions in their stacks.
};

// With Scope::kSelf, a place counts only as the first visible frame.
FoundContexts FindContexts(const Question& question, const ContextScope& scope, Metric metric, PageRange range,
                           Scope reach = Scope::kTotal);

}  // namespace memprofd
