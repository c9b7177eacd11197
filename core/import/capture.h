#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/recording.h"

// A recording before its addresses have names.
namespace memprofd {

// A program or a library.
struct CapturedModule {
  std::string path;
  std::string readable_path;  // Where the bytes that were loaded can be read now. Empty if they are lost.
  bool is_program = false;
  bool is_recorder = false;
};

// A call instruction.
struct CapturedCall {
  static constexpr std::uint32_t kNoModule = UINT32_MAX;

  std::uint32_t module = kNoModule;
  std::uint64_t address = 0;  // Of its last byte, within the module's file.
};

// A node of the tree of all call stacks. Node 0 is its root, and has a call without a module.
struct CapturedFrame {
  std::uint32_t caller = 0;
  std::uint32_t call = 0;
};

// A total, with the smallest and the largest of its parts.
template <typename Total = std::uint64_t>
struct Spread {
  Total total = 0;
  std::uint64_t min = UINT64_MAX;
  std::uint64_t max = 0;

  void Add(std::uint64_t value) { *this += {static_cast<Total>(value), value, value}; }
  Spread& operator+=(const Spread& other) {
    total += other.total;
    min = other.min < min ? other.min : min;
    max = other.max > max ? other.max : max;
    return *this;
  }
};

// The blocks that were allocated through one stack. Those that every block needs come first, in two cache lines.
struct BlockStatistics {
  std::uint64_t count = 0;
  Spread<> size;
  Spread<double> lifetime_ns;
  double byte_nanoseconds = 0;
  std::uint64_t temporary_count = 0;
  // LLVM compares each block with the one that ended before it.
  std::uint64_t last_start_ns = 0;
  std::uint64_t last_end_ns = 0;
  std::uint16_t last_start_cpu = 0;
  std::uint16_t last_end_cpu = 0;
  std::uint64_t migrated_count = 0;
  std::uint64_t overlap_count = 0;
  std::uint64_t same_start_cpu_count = 0;
  std::uint64_t same_end_cpu_count = 0;

  std::uint64_t counted_count = 0;  // The blocks whose accesses were counted. The next three are of those.
  Spread<> accesses;
  Spread<> density;
  Spread<> lifetime_density;

  std::uint64_t live_size = 0;
  std::uint64_t live_count = 0;
  std::uint64_t peak_size = 0;
  std::uint64_t growth_count = 0;
  std::uint64_t growth_size = 0;
  AccessHistogram histogram;

  BlockStatistics& operator+=(const BlockStatistics& other);
};

struct CapturedContext {
  BlockStatistics blocks;
  std::uint32_t frame = 0;           // The innermost.
  bool starts_in_sanitizer = false;  // Its first frames are those of a sanitizer's allocator.
};

struct Capture {
  RecordedRun run;
  std::vector<std::string> missed;
  std::vector<CapturedModule> modules;
  std::vector<CapturedCall> calls;
  std::vector<CapturedFrame> frames;
  std::vector<CapturedContext> contexts;
  HeapTimeline timeline;  // Its rows are indexes into `contexts`.
};

}  // namespace memprofd
