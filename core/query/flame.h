#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/query/context_view.h"
#include "core/query/scale.h"

namespace memprofd {

struct FlameOptions {
  static constexpr std::size_t kMaxNodes = 100'000;
  // Clients parse the tree by recursion. What lies deeper counts as pruned, and a zoom reaches it.
  static constexpr std::size_t kMaxLevels = 400;

  Metric metric = Metric::kTotalSize;
  std::size_t max_nodes = 2048;  // The root included.
  bool invert = false;           // Leaves next to the root.
  std::vector<Guid> zoom;        // The path to the node that becomes the root.
  Scale base_scale{};
};

// One profile's share of a node.
struct FlameValues {
  Totals totals;
  std::uint64_t self = 0;    // In the metric: the contexts that end here, and `pruned`.
  std::uint64_t pruned = 0;  // In the metric: the children that were left out.
};

struct FlameNode {
  std::optional<Guid> guid;  // Absent at a root that is not zoomed.
  std::size_t level = 0;
  FlameValues current;
  FlameValues base;
};

// The `max_nodes` largest nodes of the call tree by function, in depth-first order with larger siblings first.
// With a base, which has been through PairFunctions, a node's size is the sum of both sides.
std::vector<FlameNode> BuildFlame(const Question& current, const Question* base, const FlameOptions& options);

}  // namespace memprofd
