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

}  // namespace memprofd
