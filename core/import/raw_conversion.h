#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/progress.h"
#include "core/binary/binary.h"
#include "core/format/raw_profile.h"

namespace memprofd {

// A mapped module that has frames, but no binary.
struct UnexplainedModule {
  std::string build_id;          // In hex; empty if it has none.
  std::uint64_t self_size = 0;   // Allocated by its code, and charged to a caller that has a binary.
  std::uint64_t total_size = 0;  // Allocated through it, dropped bytes included.
};

// It holds for every raw dump.
std::string LargeBlocksNote();

using Histograms = std::map<ContextId, AccessHistogram>;

struct RawSummary {
  int version = 0;
  std::uint64_t segments = 0;
  std::uint64_t dumps = 0;
  std::uint64_t dropped_size = 0;  // Bytes allocated through stacks of which no frame could be symbolized.
  std::uint64_t observations = 0;
  std::vector<UnexplainedModule> unexplained_modules;  // The most bytes of their own first.
  Histograms histograms;
};

struct ConvertedRaw {
  std::string indexed;  // A V4 file with the fields that the dump has.
  RawSummary summary;
  std::vector<std::string> binaries;  // Those that the process had loaded, given or found by build id.
  std::vector<std::string> unused_binaries;
  std::vector<std::string> warnings;  // One line each, without the dump's path.
};

// Symbolizes a raw dump with those of the binaries that its process had loaded. Without any it throws kUnsupported,
// with the build ids and the next step.
ConvertedRaw ConvertRaw(std::string_view raw_bytes, std::span<const std::string> binaries, const BinaryOptions& options,
                        const Progress& progress);

}  // namespace memprofd
