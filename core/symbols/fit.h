#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/symbols/symbol_table.h"

namespace memprofd {

// From best to worst; the worst that applies is given.
enum class Verdict : std::uint8_t {
  kOk,
  kPartial,   // Some functions are unknown.
  kStale,     // Some frames name positions that their function lacks, or that call something else.
  kMismatch,  // Most functions are unknown, and nothing explains that.
};

constexpr std::string_view NameOf(Verdict verdict) {
  constexpr std::array<std::string_view, 4> kNames = {"ok", "partial", "stale", "mismatch"};
  return kNames[static_cast<std::size_t>(verdict)];
}

struct DriftedFunction {
  Guid guid{};
  std::vector<Position> positions;  // Those of the profile that the function lacks, sorted.
};

// The evidence on whether symbols come from the program that was profiled.
struct Fit {
  Verdict verdict = Verdict::kOk;
  std::uint64_t functions = 0;  // Distinct GUIDs in the frames.
  std::uint64_t resolved = 0;
  std::vector<Guid> unresolved;          // Sorted.
  std::vector<DriftedFunction> drifted;  // By GUID.
  // The program looks right though most functions are unknown: it is stripped, or a library is missing.
  bool is_excused = false;
  std::vector<std::string> unused_binaries;  // Given, but no part of this evidence.

  bool HasDrifted(const Frame& frame) const;
};

// What a frame called in the profiled run.
struct Edge {
  Guid caller{};
  Position position;
  Guid callee{};  // Zero for the allocator.

  friend auto operator<=>(const Edge&, const Edge&) = default;
};

// Without edges, which are sorted, only positions are judged.
Fit AssessFit(const SymbolTable& symbols, std::span<const Frame> distinct_frames, std::span<const Edge> edges = {});

// One line for the log or a terminal: the verdict, the counts, a few drifted functions and the next step.
std::string Describe(const Fit& fit, const SymbolTable& symbols);

}  // namespace memprofd
