#include "core/index/frame_table.h"

#include <algorithm>

#include "core/base/renumbering.h"

namespace memprofd {
namespace {

constexpr std::uint64_t kMinExpansionLimit = 1 << 26;
constexpr std::uint64_t kExpandedFramesPerByte = 64;
constexpr std::uint64_t kMaxFrames = INT32_MAX;

}  // namespace

FrameTable::FrameTable(const IndexedReader& reader) : reader_(reader) {
  if (reader.has_radix_stacks()) {
    const RadixStacks& radix = reader.radix_stacks();
    frames_.reserve(radix.frame_count());
    for (std::uint64_t i = 0; i < radix.frame_count(); ++i) frames_.push_back(radix.FrameAt(i));
  } else {
    reader.hashed_stacks().ForEachFrame([&](std::uint64_t id, const Frame& frame) {
      by_id_[id] = static_cast<FrameIndex>(frames_.size());
      frames_.push_back(frame);
    });
  }
  if (frames_.size() > kMaxFrames) Fail(ErrorCode::kTooLarge, "the profile has more than {} frames", kMaxFrames);

  LargeVector<std::uint64_t> hashes;
  hashes.reserve(frames_.size());
  for (const Frame& frame : frames_) hashes.push_back(SeededHash()(frame));
  const Renumbering distinct =
      NumberDistinct(hashes, [&](std::size_t a, std::size_t b) { return frames_[a] == frames_[b]; });
  distinct.DropRepeats(frames_);
  if (reader.has_radix_stacks()) by_array_index_ = distinct.numbers;
  for (auto& [id, index] : by_id_) index = FrameIndex{distinct.Of(index)};
}

void FrameTable::CheckExpansion(std::uint64_t expanded_frames) const {
  const std::uint64_t limit = std::max(kMinExpansionLimit, reader_.file().size() * kExpandedFramesPerByte);
  if (expanded_frames > limit) {
    Fail(ErrorCode::kTooLarge,
         "the stacks of this profile expand to more than {} frames, the limit for a file of its size; single "
         "records can still be read page by page",
         limit);
  }
}

std::uint64_t FrameTable::memory_bytes() const {
  return BytesHeldBy(frames_, by_array_index_) + by_id_.bucket_count() * sizeof(decltype(by_id_)::value_type);
}

}  // namespace memprofd
