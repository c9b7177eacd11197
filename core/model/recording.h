#pragma once

#include <array>
#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// What `memprofd record` measures beyond LLVM's fields.
namespace memprofd {

// Blocks that are freed sooner than this are counted one by one as temporary.
inline constexpr std::uint64_t kTemporaryLifetimeNs = 1'000'000;
inline constexpr double kTemporaryLifetimeS = kTemporaryLifetimeNs / 1e9;

// Of one observation.
struct HeapCounters {
  // No instrumented code had a part in these blocks, so their access fields are 0 for lack of counting.
  static constexpr std::uint64_t kAccessesUnknown = 1;
  // Code without instrumentation allocated them, and may be using them unseen.
  static constexpr std::uint64_t kAllocatedByLibrary = 2;

  std::uint64_t peak_size = 0;  // Live at the moment when the heap was largest.
  std::uint64_t live_size = 0;  // Not freed at the end.
  std::uint64_t live_count = 0;
  std::uint64_t byte_seconds = 0;
  std::uint64_t temporary_count = 0;
  std::uint64_t growth_count = 0;  // Calls of `realloc` that enlarged a block,
  std::uint64_t growth_size = 0;   // and the sizes of those blocks before.
  std::uint64_t flags = 0;

  bool Has(std::uint64_t flag) const { return (flags & flag) != 0; }
};

enum class RecordingEnd : std::uint8_t { kExit, kSignal, kSnapshot };

constexpr std::string_view NameOf(RecordingEnd end) {
  constexpr std::array<std::string_view, 3> kNames = {"exit", "signal", "snapshot"};
  return kNames[static_cast<std::size_t>(end)];
}

// The run that was recorded. Of merged runs, the command and the times are those of the one with the largest heap.
struct RecordedRun {
  std::vector<std::string> command;
  std::uint64_t started_unix_ns = 0;
  std::uint64_t duration_ns = 0;
  RecordingEnd ended = RecordingEnd::kExit;
  std::uint64_t processes = 0;
  std::uint64_t peak_size = 0;
  std::uint64_t peak_time_ns = 0;  // From the start.
  std::uint64_t peak_rss = 0;      // 0 if it is unknown.
  bool counts_accesses = false;
};

// The heap over a run, in intervals of one length. Each is described at the moment when the heap of one process was
// largest within it, so the largest of all is the peak.
struct HeapTimeline {
  static constexpr std::size_t kMaxIntervals = 512;

  // From this interval on, up to the next step, an observation had this many live bytes.
  struct Step {
    std::uint32_t interval;
    std::uint64_t live_size;
  };
  struct Series {
    std::uint32_t row = 0;    // Which HeapCounters it belongs to.
    std::vector<Step> steps;  // Ascending. Before the first there are no bytes.

    // Adds its live bytes to the size of each interval.
    void AddTo(std::span<std::uint64_t> sizes) const;
  };

  std::uint64_t interval_ns = 0;
  std::vector<std::uint64_t> live_sizes;
  std::vector<std::uint64_t> resident_sizes;  // As many. 0 where it is unknown.
  std::vector<Series> series;                 // Of the largest observations only.
};

inline constexpr std::size_t kMaxHistogramCells = 4096;

// The accesses to each 8 bytes of an object, for its first kMaxHistogramCells cells.
struct AccessHistogram {
  std::vector<std::uint64_t> cells;
  bool is_truncated = false;
  std::set<std::uint64_t> saturated;  // The cells in which some block reached the counter's limit of 255.

  // Cell by cell.
  AccessHistogram& operator+=(const AccessHistogram& other);
};

}  // namespace memprofd
