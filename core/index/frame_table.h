#pragma once

#include <cstdint>
#include <span>

#include "core/base/hash.h"
#include "core/base/large_vector.h"
#include "core/format/indexed_reader.h"
#include "core/index/indexes.h"

namespace memprofd {

// The distinct frames of a file, numbered, whatever the version. Building it reads
// every frame, which pays for passes over the whole file. Safe from any thread.
class FrameTable {
 public:
  explicit FrameTable(const IndexedReader& reader);

  std::span<const Frame> frames() const { return frames_; }

  const IndexedReader& reader() const { return reader_; }

  // From what stacks store. `offset` is where the id was read, for the message if it is unknown.
  FrameIndex AtArrayIndex(std::uint32_t index) const {
    return FrameIndex{by_array_index_.empty() ? index : by_array_index_[index]};
  }
  FrameIndex WithId(std::uint64_t id, std::uint64_t offset) const {
    const auto found = by_id_.find(id);
    if (found == by_id_.end()) HashedStacks::FailAtFrameId(id, offset);
    return found->second;
  }

  // How many frames one pass may expand before the file counts as kTooLarge. Shared root ends let a small file
  // describe billions of frames; real ones have less than one for each byte.
  void CheckExpansion(std::uint64_t expanded_frames) const;

  std::uint64_t memory_bytes() const;

 private:
  const IndexedReader& reader_;
  LargeVector<Frame> frames_;
  HashMap<std::uint64_t, FrameIndex> by_id_;   // V0 to V2.
  LargeVector<std::uint32_t> by_array_index_;  // V3 and V4, and only if the array repeats a frame.
};

}  // namespace memprofd
