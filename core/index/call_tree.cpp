#include "core/index/call_tree.h"

#include <atomic>

#include "core/base/parallel.h"
#include "core/index/stack_cursor.h"

namespace memprofd {
namespace {

// Stacks that overlap in the radix array without sharing their roots can describe far more nodes than a file has
// bytes. LLVM's files have less than one for every four.
void CheckNodeCount(const IndexedReader& reader, std::uint64_t nodes) {
  const std::uint64_t limit = std::max<std::uint64_t>(1 << 24, reader.file().size());
  if (nodes > limit) {
    Fail(ErrorCode::kTooLarge,
         "the call tree of this profile has more than {} nodes, the limit for a file of its size; single records can "
         "still be read page by page",
         limit);
  }
}

}  // namespace

TreeSlice::TreeSlice(const FrameTable& frames, const ContextTable& contexts, ContextIndex first)
    : first_(first), entries_(std::min(kMaxContexts, contexts.size() - first) + 1) {
  StackCursor cursor(frames);
  std::vector<FrameIndex> path_buffer;  // The last stack, root first.
  std::size_t last_depth = 0;
  for (std::size_t context = 0; context < size(); ++context) {
    const std::span<const FrameIndex> stack = cursor.Read(contexts.PositionOf(ContextAt(context)));
    const std::span<FrameIndex> path = ScratchSpan(path_buffer, stack.size());
    const std::size_t common_depth = std::min(last_depth, stack.size());
    std::size_t shared = std::min(cursor.kept(), common_depth);
    while (shared < common_depth && path[shared] == stack[stack.size() - 1 - shared]) ++shared;
    entries_[context] = {static_cast<std::uint32_t>(frames_.size()), static_cast<std::uint16_t>(shared),
                         static_cast<std::uint16_t>(stack.size())};
    for (std::size_t level = shared; level < stack.size(); ++level) {
      frames_.push_back(path[level] = stack[stack.size() - 1 - level]);
    }
    last_depth = stack.size();
  }
  entries_.back().first_node = static_cast<std::uint32_t>(frames_.size());
  max_depth_ = path_buffer.size();
  frames_.shrink_to_fit();
  LinkEntries();
}

void TreeSlice::LinkEntries() {
  const auto nearer_root = [&](std::size_t context, std::size_t from, std::uint16_t Entry::* link) {
    const std::uint16_t shared = entries_[context].shared;
    while (shared > 0 && entries_[from].shared >= shared) from = entries_[from].*link;
    entries_[context].*link = static_cast<std::uint16_t>(from);
  };
  for (std::size_t context = 1; context < size(); ++context) nearer_root(context, context - 1, &Entry::parent);
  for (std::size_t next = size(); next > 0; --next) nearer_root(next - 1, next, &Entry::next_nearer_root);
}

CallTree::CallTree(const FrameTable& frames, const ContextTable& contexts, const std::stop_token& stop)
    : slices_(SliceCountFor(contexts.size())) {
  std::atomic<std::uint64_t> nodes = 0;
  RunInParts(slices_.size(), PartsFor(contexts.size()), [&](std::size_t, std::size_t begin, std::size_t end) {
    for (std::size_t slice = begin; slice < end; ++slice) {
      ThrowIfStopped(stop);
      slices_[slice] = TreeSlice(frames, contexts, static_cast<ContextIndex>(slice * TreeSlice::kMaxContexts));
      CheckNodeCount(frames.reader(), nodes += slices_[slice].node_count());
    }
  });
}

std::uint64_t CallTree::memory_bytes() const {
  std::uint64_t bytes = 0;
  for (const TreeSlice& slice : slices_) bytes += slice.memory_bytes();
  return bytes;
}

}  // namespace memprofd
