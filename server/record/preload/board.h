#pragma once

#include <array>
#include <atomic>
#include <cstdint>

// What `memprofd record` and the library in the recorded processes agree on. They share a folder, with the board and,
// for the process in slot N, the files "N" + one of the endings below.
namespace memprofd::record {

inline constexpr const char* kFolderVariable = "MEMPROF_RECORD_FOLDER";
// Each recorded process maps it under a shared lock, which therefore lasts until the last of them ends.
inline constexpr const char* kBoardFile = "board";
// The runtime's own `log_path`. It gets the runtime's messages, and the dumps that the program itself asks for.
inline constexpr const char* kRuntimeLogPrefix = "runtime";

inline constexpr const char* kLatestDump = ".dump";
inline constexpr const char* kInheritedDump = ".inherited";  // Of a forked child, before its first allocation.
// Copies of /proc/self/maps. The first is there for a process that changes its root.
inline constexpr const char* kFirstMaps = ".first.maps";
inline constexpr const char* kLatestMaps = ".maps";

// Why a snapshot failed: a value of errno, or one of these. It is also the exit status of the process that dumps.
enum SnapshotFailure : int {
  kNoFailure = 0,
  kAllocatorBusy = 200,
  kDeadlinePassed,
  kDumpCrashed,
  kNotRawDump,
};

inline constexpr std::uint32_t kMaxProcesses = 1 << 16;
inline constexpr std::uint32_t kNoParent = kMaxProcesses;

// A forked child takes a slot only when it allocates or exits, and a process takes a new one after exec.
struct ProcessSlot {
  std::atomic<std::int32_t> pid;        // Set last.
  std::uint32_t parent;                 // The slot of the process whose history it inherited. It is an earlier one.
  std::atomic<std::uint32_t> answered;  // The value of `requests` before its latest snapshot.
  std::atomic<std::int32_t> failure;    // Of its latest snapshot.
  std::int32_t inherited_failure;
  std::atomic<bool> has_ended;
  std::atomic<bool> has_huge_block;  // Of 4 GiB or more.
};

struct Board {
  std::atomic<std::uint32_t> requests;       // For a snapshot of every process. A futex.
  std::atomic<std::uint32_t> process_count;  // It goes on past the slots.
  std::array<ProcessSlot, kMaxProcesses> slots;
};

}  // namespace memprofd::record
