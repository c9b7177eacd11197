#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/index/frame_table.h"

namespace memprofd {

// Numbers the functions that occur in a file's frames, so that queries can keep their rows in arrays.
class FunctionTable {
 public:
  explicit FunctionTable(std::span<const Frame> frames) {
    of_frame_.reserve(frames.size());
    for (const Frame& frame : frames) {
      const auto [found, is_new] = by_guid_.try_emplace(frame.guid, static_cast<FunctionIndex>(guids_.size()));
      if (is_new) guids_.push_back(frame.guid);
      of_frame_.push_back(found->second);
    }
  }

  std::span<const Guid> guids() const { return guids_; }
  std::size_t size() const { return guids_.size(); }
  FunctionIndex Of(FrameIndex frame) const { return of_frame_[frame]; }

  std::optional<FunctionIndex> Find(Guid guid) const {
    const auto found = by_guid_.find(guid);
    return found == by_guid_.end() ? std::nullopt : std::optional(found->second);
  }

  std::uint64_t memory_bytes() const {
    return guids_.capacity() * sizeof(Guid) + of_frame_.capacity() * sizeof(FunctionIndex) +
           by_guid_.bucket_count() * sizeof(decltype(by_guid_)::value_type);
  }

 private:
  std::vector<Guid> guids_;
  std::vector<FunctionIndex> of_frame_;
  HashMap<Guid, FunctionIndex> by_guid_;
};

// Numbers the lines that occur in a file's frames. Those that differ only in column or inline flag are on one.
class FunctionLines {
 public:
  FunctionLines(std::span<const Frame> frames, const FunctionTable& functions) {
    HashMap<std::uint64_t, std::uint32_t> numbers;
    numbers.reserve(frames.size());
    of_frame_.reserve(frames.size());
    for (FrameIndex frame{}; frame < frames.size(); ++frame) {
      const std::uint64_t key = std::uint64_t{functions.Of(frame)} << 32 | frames[frame].line_offset;
      const auto [found, is_new] = numbers.try_emplace(key, static_cast<std::uint32_t>(size()));
      if (is_new) first_frames_.push_back(frame);
      of_frame_.push_back(found->second);
    }
  }

  std::size_t size() const { return first_frames_.size(); }
  std::uint32_t Of(FrameIndex frame) const { return of_frame_[frame]; }
  // One of the line's frames.
  FrameIndex FrameAt(std::uint32_t line) const { return first_frames_[line]; }

  std::uint64_t memory_bytes() const { return BytesHeldBy(of_frame_, first_frames_); }

 private:
  std::vector<std::uint32_t> of_frame_;
  std::vector<FrameIndex> first_frames_;
};

}  // namespace memprofd
