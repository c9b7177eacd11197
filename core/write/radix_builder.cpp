#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

#include "core/base/advice.h"
#include "core/write/sections.h"

namespace memprofd {
namespace {

struct FrameUse {
  std::uint64_t count = 0;
  std::uint64_t position_sum = 0;  // Of its distances from the leaf.
};

// A stack, read from its root.
struct RootPath {
  const FrameIndex* end = nullptr;
  std::uint32_t depth = 0;
  StackIndex stack = 0;

  FrameIndex operator[](std::size_t level) const { return *(end - 1 - level); }
};

std::vector<FrameUse> CountFrameUses(const StackPool& pool) {
  std::vector<FrameUse> uses(pool.frames().size());
  for (StackIndex stack = 0; stack < pool.stack_count(); ++stack) {
    std::uint64_t position = 0;
    for (const FrameIndex frame : pool[stack]) {
      ++uses[frame].count;
      uses[frame].position_sum += position++;
    }
  }
  return uses;
}

template <typename Key>
std::vector<FrameIndex> FramesOrderedBy(std::size_t count, Key key) {
  std::vector<FrameIndex> frames(count);
  std::iota(frames.begin(), frames.end(), FrameIndex{});
  std::ranges::sort(frames, {}, key);
  return frames;
}

std::vector<std::uint32_t> PlacesIn(std::span<const FrameIndex> order) {
  std::vector<std::uint32_t> places(order.size());
  for (std::uint32_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  return places;
}

std::size_t SharedRootFrames(const RootPath& a, const RootPath& b) {
  const std::size_t most = std::min(a.depth, b.depth);
  std::size_t shared = 0;
  while (shared < most && a[shared] == b[shared]) ++shared;
  return shared;
}

// The first stack below a fork continues its parent without a jump, so the most popular frame goes first.
std::vector<RootPath> PopularPathsFirst(const StackPool& pool, std::span<const std::uint32_t> popularity) {
  std::vector<RootPath> paths(pool.stack_count());
  for (StackIndex stack = 0; stack < paths.size(); ++stack) {
    const std::span<const FrameIndex> frames = pool[stack];
    paths[stack] = {frames.data() + frames.size(), static_cast<std::uint32_t>(frames.size()), stack};
  }
  std::ranges::sort(paths, [&](const RootPath& a, const RootPath& b) {
    const std::size_t fork = SharedRootFrames(a, b);
    if (fork == a.depth || fork == b.depth) return a.depth > b.depth;
    return popularity[a[fork]] > popularity[b[fork]];
  });
  return paths;
}

}  // namespace

RadixTree BuildRadixTree(const StackPool& pool, std::span<const std::uint64_t> frame_ids) {
  const std::vector<FrameUse> uses = CountFrameUses(pool);
  RadixTree tree;
  tree.frames = FramesOrderedBy(uses.size(), [&](FrameIndex frame) {
    return std::tuple(~uses[frame].count, uses[frame].position_sum, frame_ids[frame]);
  });
  const std::vector<std::uint32_t> array_indexes = PlacesIn(tree.frames);
  const std::vector<std::uint32_t> popularity = PlacesIn(
      FramesOrderedBy(uses.size(), [&](FrameIndex frame) { return std::pair(uses[frame].count, frame_ids[frame]); }));

  // Built from the roots outwards and then reversed, since readers go from the leaf and jump forwards.
  std::vector<std::int32_t>& words = tree.words;
  tree.stack_refs.resize(pool.stack_count());
  std::vector<std::int64_t> slots;  // Of the previous stack's frames, root first.
  RootPath previous;
  for (const RootPath& path : PopularPathsFirst(pool, popularity)) {
    if (words.size() + path.depth + 2 > std::numeric_limits<std::int32_t>::max()) {
      Fail(ErrorCode::kTooLarge, "the stacks do not fit in the radix array of V3 and V4{}", Advice(NextStep::kWriteV2));
    }
    slots.resize(SharedRootFrames(previous, path));
    if (!slots.empty()) words.push_back(static_cast<std::int32_t>(slots.back() - std::ssize(words)));
    for (std::size_t level = slots.size(); level < path.depth; ++level) {
      slots.push_back(std::ssize(words));
      words.push_back(static_cast<std::int32_t>(array_indexes[path[level]]));
    }
    tree.stack_refs[path.stack] = static_cast<std::uint32_t>(words.size());
    words.push_back(static_cast<std::int32_t>(path.depth));
    previous = path;
  }
  std::ranges::reverse(words);
  for (std::uint32_t& ref : tree.stack_refs) ref = static_cast<std::uint32_t>(words.size()) - 1 - ref;
  return tree;
}

}  // namespace memprofd
