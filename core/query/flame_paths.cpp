#include "core/query/flame_paths.h"

namespace memprofd {

FlamePaths::FlamePaths(const Question& question, bool from_leaves)
    : selection_(question), tree_(selection_.Tree()), from_leaves_(from_leaves) {
  if (from_leaves) return;
  runs_.resize(tree_.slices().size());
  selection_.ForEachSlice([&](ContextIndex first, std::size_t) {
    runs_[CallTree::SliceNumberOf(first)].Reset(selection_, tree_.SliceOf(first));
  });
}

std::vector<PathCursor> FlamePaths::Start() const {
  std::vector<PathCursor> cursors;
  for (const TreeSlice& slice : tree_.slices()) {
    cursors.push_back({slice.ContextAt(0), static_cast<std::uint16_t>(slice.size()), 0});
  }
  return cursors;
}

}  // namespace memprofd
