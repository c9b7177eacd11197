#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/hash.h"
#include "core/index/frame_table.h"

namespace memprofd {

// Finds the allocation sites that are cold for some callers and not for others. A site is a stack from its leaf up to
// its first visible frame, so two allocations on one line are two sites, also where one library call makes both.
class SiteClasses {
 public:
  // `next()` gives the context's frames from the leaf on, hidden ones too.
  template <typename Next>
  void Add(std::span<const Frame> frames, FrameIndex first_visible, bool is_cold, Next next) {
    std::uint64_t site = 0;
    for (FrameIndex at = kNoFrame; at != first_visible;) {
      at = next();
      Frame frame = frames[at];
      frame.is_inline = false;  // That differs from caller to caller.
      site = Mix(site, hash_value(frame));
    }
    Note(site, {first_visible, is_cold, !is_cold});
  }

  void Merge(const SiteClasses& other) {
    for (const auto& [site, seen] : other.sites_) Note(site, seen);
  }

  // The first visible frame of each such site.
  std::vector<FrameIndex> Disagreeing() const {
    std::vector<FrameIndex> frames;
    for (const auto& [site, seen] : sites_) {
      if (seen.has_cold && seen.has_other) frames.push_back(seen.frame);
    }
    return frames;
  }

 private:
  struct Seen {
    FrameIndex frame;
    bool has_cold;
    bool has_other;
  };

  void Note(std::uint64_t site, Seen seen) {
    Seen& known = sites_.try_emplace(site, seen).first->second;
    known.has_cold |= seen.has_cold;
    known.has_other |= seen.has_other;
  }

  HashMap<std::uint64_t, Seen> sites_;  // By a 64-bit hash of their frames.
};

}  // namespace memprofd
