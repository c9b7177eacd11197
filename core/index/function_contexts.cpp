#include "core/index/function_contexts.h"

#include <algorithm>
#include <protozero/buffer_vector.hpp>
#include <protozero/varint.hpp>
#include <utility>

#include "core/base/parallel.h"

namespace memprofd {
namespace {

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
  std::vector<char> Finish() {
    Flush();
    return std::move(bytes_);
  }
  std::size_t size_bound() const { return bytes_.size() + 2 * 5; }

 private:
  void Flush() {
    if (end_ == start_) return;
    protozero::add_varint_to_buffer(&bytes_, start_ - written_end_);
    protozero::add_varint_to_buffer(&bytes_, end_ - start_);
    written_end_ = end_;
  }

  std::vector<char> bytes_;
  ContextIndex written_end_{};
  ContextIndex start_{};
  ContextIndex end_{};
};

}  // namespace

FunctionContexts::FunctionContexts(const FunctionTable& functions, const CallTree& tree, const std::stop_token& stop)
    : parts_(PartsFor(tree.slices().size() * TreeSlice::kMaxContexts)) {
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
    const std::vector<char> runs = writer.Finish();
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
      const char* at = part.bytes.data() + part.starts[function];
      const char* const last = part.bytes.data() + part.starts[function + 1];
      const auto take = [&] { return static_cast<std::uint32_t>(protozero::decode_varint(&at, last)); };
      while (at != last) {
        const ContextIndex start{end + take()};
        end = ContextIndex{start + take()};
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
