#pragma once

#include <cstddef>
#include <cstdint>

namespace memprofd::record {

struct SnapshotRequest {
  std::uint32_t slot;
  const char* ending;
  // A live block to leave out.
  const void* hidden_block = nullptr;
  std::size_t hidden_size = 0;
};

// Dumps from a copy of the process, so the program's own blocks and counters are untouched and each snapshot is whole
// in itself. The file is replaced only by a whole dump. Gives a SnapshotFailure or an errno.
//
// The first of the attempts from `first` to before `end` that succeeds is the last; a later one waits longer, for
// the other threads and for the dump. Safe in a signal handler. The caller blocks all signals, and is the only caller.
int TakeSnapshot(const SnapshotRequest& request, int first, int end);

}  // namespace memprofd::record
