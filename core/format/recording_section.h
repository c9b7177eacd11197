#pragma once

// The section that memprofd appends to an indexed profile, for what LLVM's format has no field for. LLVM reads no
// further than the container's last part, which in our files is an empty list of vtable names. Version 1 is:
//
//   magic, version, length of the body, XXH3 of the body
//   missed       count, texts
//   has counters 0 or 1. With 0 the body ends here, as for a raw dump that lost bytes
//   run          count and texts of the command, then RecordedRun's other members in their order
//   rows         count, HeapCounters
//   entries      count, and for each allocation entry by ascending offset: that of its statistics, and its u32 row
//   timeline     length; interval, count, live and resident size of each, count of series. A series is its row, its
//                count of steps, and for each step the intervals since the one before and its size, all in LEB128
//   histograms   length; count, and for each in LEB128: its row, twice its count of saturated cells plus 1 if it is
//                truncated, its count of cells, those, and the indexes of the saturated ones
//
// Other numbers are little-endian u64, and a text is its length and its bytes.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/byte_cursor.h"
#include "core/model/recording.h"

namespace memprofd {

inline constexpr std::string_view kRecordingMagic = "MPROFREC";
inline constexpr std::uint64_t kRecordingVersion = 1;
inline constexpr std::uint64_t kRecordingEntryBytes = sizeof(std::uint64_t) + sizeof(std::uint32_t);

std::uint64_t RecordingChecksum(std::string_view body);

// Safe from any thread, and stays within the bytes even while they change.
class RecordingSection {
 public:
  // For a profile without one.
  RecordingSection() = default;
  // Throws nothing: LLVM's part is of use without a section that cannot be read. `problem` then says why.
  explicit RecordingSection(std::string_view file);

  const std::optional<Error>& problem() const { return problem_; }
  // What is known to be missing from the profile. One line each.
  const std::vector<std::string>& missed() const { return missed_; }
  // Those, or the problem: why the totals may be too low.
  std::vector<std::string> Gaps() const;
  // Nothing if there are no counters. The functions below need them.
  const std::optional<RecordedRun>& run() const { return run_; }

  std::uint32_t row_count() const { return static_cast<std::uint32_t>(rows_.left() / sizeof(HeapCounters)); }
  // The offset is that of an AllocEntry.
  std::uint32_t RowOf(std::uint64_t info_offset) const;
  HeapCounters CountersAt(std::uint32_t row) const {
    return LoadUnaligned<HeapCounters>(rows_.data() + row * sizeof(HeapCounters));
  }
  HeapCounters CountersOf(std::uint64_t info_offset) const { return CountersAt(RowOf(info_offset)); }

  HeapTimeline ReadTimeline() const;
  // By row.
  std::map<std::uint32_t, AccessHistogram> ReadHistograms() const;

 private:
  void Read(ByteCursor in);
  std::uint32_t CheckedRow(std::uint64_t row, const ByteCursor& in) const;

  std::optional<Error> problem_;
  std::vector<std::string> missed_;
  std::optional<RecordedRun> run_;
  ByteCursor rows_;
  ByteCursor entries_;
  ByteCursor timeline_;
  ByteCursor histograms_;
};

}  // namespace memprofd
