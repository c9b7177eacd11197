#include "core/index/function_contexts.h"

#include <algorithm>
#include <utility>

#include "core/base/parallel.h"

namespace memprofd {
namespace {

constexpr std::uint8_t kMoreBytes = 0x80;

void AppendVarint(std::vector<std::uint8_t>& bytes, std::uint32_t value) {
  for (; value >= kMoreBytes; value >>= 7) bytes.push_back(static_cast<std::uint8_t>(value | kMoreBytes));
  bytes.push_back(static_cast<std::uint8_t>(value));
}

std::uint32_t TakeVarint(const std::uint8_t*& at) {
  std::uint32_t value = 0;
  for (unsigned shift = 0;; shift += 7) {
    value |= static_cast<std::uint32_t>(*at & ~kMoreBytes) << shift;
    if (*at++ < kMoreBytes) return value;
  }
}

// One function's runs. The newest stays open, since the next may continue it.
class RunWriter {
 public:
  // No run starts before an earlier one.
  void Add(ContextIndex start, ContextIndex end) {
    if (start > end_) {
      Flush();
      start_ = start;
    }
    end_ = std::max(end_, end);
  }
  std::vector<std::uint8_t> Finish() {
    Flush();
    return std::move(bytes_);
  }
  std::size_t size_bound() const { return bytes_.size() + 2 * 5; }

 private:
  void Flush() {
    if (end_ == start_) return;
    AppendVarint(bytes_, start_ - written_end_);
    AppendVarint(bytes_, end_ - start_);
    written_end_ = end_;
  }

  std::vector<std::uint8_t> bytes_;
  ContextIndex written_end_{};
  ContextIndex start_{};
  ContextIndex end_{};
};

}  // namespace

FunctionContexts::FunctionContexts(const FunctionTable& functions, const CallTree& tree, const std::stop_token& stop)
    : parts_(PartsFor(tree.slices().size() * TreeSlice::kMostContexts)) {
  RunInParts(tree.slices().size(), parts_.size(), [&](std::size_t part, std::size_t begin, std::size_t end) {
    parts_[part] = BuildPart(functions, tree.slices().subspan(begin, end - begin), stop);
  });
}

std::uint64_t FunctionContexts::memory_bytes() const {
  std::uint64_t bytes = 0;
  for (const Part& part : parts_) bytes += BytesHeldBy(part.starts, part.bytes);
  return bytes;
}

FunctionContexts::Part FunctionContexts::BuildPart(const FunctionTable& functions, std::span<const TreeSlice> slices,
                                                   const std::stop_token& stop) {
  LargeVector<RunWriter> writers(functions.size());
  TreeSlice::NodeBuffer buffer;
  for (const TreeSlice& slice : slices) {
    ThrowIfStopped(stop);
    const std::span<const TreeSlice::Node> nodes = slice.ListNodes(buffer, [](FrameIndex) { return true; });
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      constexpr std::size_t kLookAhead = 16;
      PrefetchLine(&writers[functions.Of(nodes[std::min(i + kLookAhead, nodes.size() - 1)].frame)]);
      writers[functions.Of(nodes[i].frame)].Add(slice.ContextAt(nodes[i].begin), slice.ContextAt(nodes[i].end));
    }
  }

  Part part;
  std::size_t size_bound = 0;
  for (const RunWriter& writer : writers) size_bound += writer.size_bound();
  part.bytes.reserve(size_bound);
  part.starts.reserve(writers.size() + 1);
  for (RunWriter& writer : writers) {
    part.starts.push_back(part.bytes.size());
    const std::vector<std::uint8_t> runs = writer.Finish();
    part.bytes.insert(part.bytes.end(), runs.begin(), runs.end());
  }
  part.starts.push_back(part.bytes.size());
  return part;
}

std::vector<ContextIndex> FunctionContexts::Through(std::span<const FunctionIndex> functions) const {
  std::vector<std::pair<ContextIndex, ContextIndex>> runs;
  for (const Part& part : parts_) {
    for (const FunctionIndex function : functions) {
      ContextIndex end{};
      for (const std::uint8_t* at = part.bytes.data() + part.starts[function];
           at != part.bytes.data() + part.starts[function + 1];) {
        const ContextIndex start{end + TakeVarint(at)};
        end = ContextIndex{start + TakeVarint(at)};
        runs.emplace_back(start, end);
      }
    }
  }
  if (functions.size() > 1) std::ranges::sort(runs);
  std::vector<ContextIndex> contexts;
  ContextIndex next{};
  for (const auto& [start, end] : runs) {
    for (next = std::max(next, start); next < end; ++next) contexts.push_back(next);
  }
  return contexts;
}

}  // namespace memprofd
