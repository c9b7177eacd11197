#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "core/base/hash.h"
#include "core/format/indexed_reader.h"

namespace memprofd {

// Expands the stacks of a record's entries, with no table of the whole file. They lie anywhere in it, so reading one
// is mostly waiting for memory; this reads a batch side by side, so that the waits overlap. For one thread.
//
// Decoding is 1.6 times as fast for prefetching the runs, 1.3 for the frames, 1.5 for copying runs as vectors, and
// in V2 1.2 for prefetching the buckets.
class StackSeries {
 public:
  explicit StackSeries(const IndexedReader& reader) : reader_(reader) {}

  // The stack of `entries[i]`, until the next call. `i` has to count up from 0, and may stop anywhere.
  template <typename Entry>
  std::span<const Frame> Read(std::span<const Entry> entries, std::size_t i) {
    if (i % kBatch == 0) {
      const std::size_t count = lane_count_ = std::min(kBatch, entries.size() - i);
      ids_.clear();
      for (std::size_t j = 0; j < count; ++j) lanes_[j].at = static_cast<std::uint64_t>(entries[i + j].stack);
      reader_.has_radix_stacks() ? WalkRadixBatch(count) : LocateHashedBatch(count);
    }
    last_lane_ = i % kBatch;
    return Expand(lanes_[last_lane_], frames_);
  }

  // Where the frames that `Read` has just given are in the frame array. Empty before V3, which has none.
  std::span<const std::uint32_t> LastIndexes() const {
    const Lane& lane = lanes_[last_lane_];
    return {indexes_.data() + lane.begin, lane.end - lane.begin};
  }
  // The id of the stack that `Read` has just given. The whole batch is hashed at once.
  ContextId LastId();

  // Calls `visit(entry, stack)` for each in turn.
  template <typename Entry, typename Visit>
  void ForEach(const std::vector<Entry>& entries, Visit visit) {
    for (std::size_t i = 0; i < entries.size(); ++i) visit(entries[i], Read<Entry>(entries, i));
  }

 private:
  static constexpr std::size_t kBatch = 32;
  static constexpr std::size_t kMaxRememberedFrames = 400'000;

  // One stack of the batch.
  struct Lane {
    std::uint64_t at = 0;    // First its StackRef, then where reading has got to.
    std::uint64_t next = 0;  // The slot of its next frame.
    // Its part of `indexes_`, and how far that is filled.
    std::size_t begin = 0;
    std::size_t filled = 0;
    std::size_t end = 0;
  };

  std::span<const Frame> Expand(const Lane& lane, Stack& buffer) {
    return reader_.has_radix_stacks() ? GatherFrames(lane, buffer) : LookUpFrames(lane, buffer);
  }
  void WalkRadixBatch(std::size_t count);
  std::span<const Frame> GatherFrames(const Lane& lane, Stack& buffer) const;
  void LocateHashedBatch(std::size_t count);
  std::span<const Frame> LookUpFrames(const Lane& lane, Stack& buffer);

  const IndexedReader& reader_;
  std::array<Lane, kBatch> lanes_;
  std::vector<std::uint32_t> indexes_;
  std::size_t lane_count_ = 0;
  std::size_t last_lane_ = 0;
  Stack frames_;
  Stack hashed_frames_;
  StackHasher hasher_;
  std::vector<ContextId> ids_;
  HashMap<std::uint64_t, Frame> by_id_;  // What V0 to V2's frame table has given so far.
};

}  // namespace memprofd
