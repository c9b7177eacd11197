#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/hash.h"
#include "core/format/raw_profile.h"

namespace memprofd {

// Finds the raw files that look like forks of one process. A child's file repeats what its parent allocated before the
// fork, and holds neither a process id nor the time of the fork, so this can be noticed but not undone.
class ForkFinder {
 public:
  void Add(const RawProfile& raw);
  // How many files seem to share their history with an earlier one.
  std::size_t relatives() const { return relatives_; }

 private:
  HashSet<std::uint64_t> traits_;
  std::size_t relatives_ = 0;
};

}  // namespace memprofd
