#pragma once

#include <cstdint>
#include <vector>

#include "core/base/hash.h"
#include "core/query/context_view.h"
#include "core/query/selection.h"

// The findings that take more than a metric to tell. Each has a file of its own.
namespace memprofd {

// It takes names, or the smallest and largest sizes.
bool CanSeeGrowth(const Question& question);

// Tells the contexts that enlarge a container or a buffer step by step. For one thread.
class GrowthTest {
 public:
  explicit GrowthTest(const Question& question) : question_(question), cursor_(question.profile.Frames()) {}

  bool operator()(ContextIndex context);

 private:
  bool CallsRealloc(ContextIndex context) const;
  bool IsInGrowthFunction(ContextIndex context);

  const Question& question_;
  StackCursor cursor_;
};

// The leaking contexts. If a line's bytes rise only together, all of its contexts with live bytes are among them.
HashSet<ContextIndex> FindLeaks(const Selection& selection);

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

// The functions that only allocate on behalf of their callers, and those that call them for the same end, as long
// as they take nearly all bytes or allocations. Hiding them shows who asked. The innermost come first.
std::vector<Guid> FindWrappers(const Question& question);

}  // namespace memprofd
