#include "core/index/distinct_stacks.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/base/parallel.h"
#include "core/base/vectors.h"
#include "core/index/stack_cursor.h"

namespace memprofd {
namespace {

// Fills `leaves`, and returns a hash of each stack.
LargeVector<std::uint64_t> DescribeStacks(const FrameTable& frames, DistinctStacks& stacks,
                                          const std::stop_token& stop) {
  constexpr std::uint64_t kFramesPerReport = 1 << 20;
  const std::size_t count = stacks.positions.size();
  LargeVector<std::uint64_t> hashes(count);
  stacks.leaves = LargeVector<FrameIndex>(count);
  std::atomic<std::uint64_t> expanded = 0;
  RunInParts(count, PartsFor(count), [&](std::size_t, std::size_t begin, std::size_t end) {
    StackCursor cursor(frames);
    // Of the last stack's first 0, 1, 2... frames from the root.
    std::vector<std::uint64_t> root_hashes = {HashSeed()};
    std::uint64_t unreported = 0;
    for (std::size_t i = begin; i < end; ++i) {
      const std::span<const FrameIndex> stack = cursor.Read(stacks.positions[i]);
      const std::span<std::uint64_t> hash = ScratchSpan(root_hashes, stack.size() + 1);
      for (std::size_t n = cursor.kept(); n < stack.size(); ++n) {
        hash[n + 1] = Mix(hash[n], stack[stack.size() - 1 - n]);
      }
      hashes[i] = hash.back();
      stacks.leaves[i] = stack.empty() ? kNoFrame : stack[0];
      unreported += stack.size();
      if (unreported < kFramesPerReport) continue;
      ThrowIfStopped(stop);
      frames.CheckExpansion(expanded += std::exchange(unreported, 0));
    }
    frames.CheckExpansion(expanded += unreported);
  });
  return hashes;
}

}  // namespace

DistinctStacks FindDistinctStacks(const FrameTable& frames, LargeVector<StackPosition> positions,
                                  const std::stop_token& stop) {
  DistinctStacks stacks{.positions = std::move(positions)};
  StackCursor one(frames);
  StackCursor other(frames);
  stacks.renumbering = NumberDistinct(DescribeStacks(frames, stacks, stop), [&](std::size_t a, std::size_t b) {
    return std::ranges::equal(one.Read(stacks.positions[a]), other.Read(stacks.positions[b]));
  });
  stacks.renumbering.DropRepeats(stacks.positions);
  stacks.renumbering.DropRepeats(stacks.leaves);
  return stacks;
}

}  // namespace memprofd
