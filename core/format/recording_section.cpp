#include "core/format/recording_section.h"

#include <xxhash.h>

#include <algorithm>
#include <ranges>

#include "core/format/layout.h"

namespace memprofd {
namespace {

constexpr const char* kSectionName = "recording section";

// Empty if nothing follows LLVM's bytes.
ByteCursor BytesAfterContainer(std::string_view file) {
  constexpr std::uint64_t kVtableNamesOffsetAt = 64;
  constexpr std::uint64_t kHeaderBytes = kVtableNamesOffsetAt + sizeof(std::uint64_t);
  if (file.size() < kHeaderBytes ||
      ContainerHeaderBytes(LoadUnaligned<std::uint32_t>(file.data() + 8)) < kHeaderBytes) {
    return {};
  }
  const auto names = LoadUnaligned<std::uint64_t>(file.data() + kVtableNamesOffsetAt);
  if (names > file.size() - sizeof names || LoadUnaligned<std::uint64_t>(file.data() + names) != 0) return {};
  return ByteCursor(file, "file").From(names + sizeof names, kSectionName);
}

std::vector<std::string> ReadTexts(ByteCursor& in) {
  std::vector<std::string> texts(in.ReadCount(sizeof(std::uint64_t), "texts"));
  for (std::string& text : texts) text = in.ReadBytes(in.ReadU64());
  return texts;
}

RecordedRun ReadRun(ByteCursor& in) {
  RecordedRun run{.command = ReadTexts(in), .started_unix_ns = in.ReadU64(), .duration_ns = in.ReadU64()};
  const std::uint64_t ended = in.ReadU64();
  if (ended > static_cast<std::uint64_t>(RecordingEnd::kSnapshot)) {
    FailCorrupt(kSectionName, in.offset() - sizeof ended, "{} is no way for a recording to end", ended);
  }
  run.ended = static_cast<RecordingEnd>(ended);
  for (std::uint64_t* number : {&run.processes, &run.peak_size, &run.peak_time_ns, &run.peak_rss})
    *number = in.ReadU64();
  run.counts_accesses = in.ReadU64() != 0;
  return run;
}

ByteCursor TakeItems(ByteCursor& in, std::uint64_t item_bytes, const char* things) {
  return in.Take(in.ReadCount(item_bytes, things) * item_bytes, kSectionName);
}

// A count of things that each take a byte or more.
std::uint64_t ReadLebCount(ByteCursor& in, std::uint64_t limit, const char* things) {
  const std::uint64_t at = in.offset();
  const std::uint64_t count = in.ReadLeb();
  if (count > std::min(limit, in.left())) FailCorrupt(kSectionName, at, "there cannot be {} {}", count, things);
  return count;
}

}  // namespace

std::uint64_t RecordingChecksum(std::string_view body) { return XXH3_64bits(body.data(), body.size()); }

RecordingSection::RecordingSection(std::string_view file) {
  const ByteCursor in = BytesAfterContainer(file);
  const std::string_view start(in.data(), std::min(in.left(), kRecordingMagic.size()));
  // One wrong byte in the magic is damage too. Anything else that follows a profile is not ours.
  std::size_t differing = 0;
  for (std::size_t i = 0; i < start.size(); ++i) differing += start[i] != kRecordingMagic[i] ? 1 : 0;
  if (start.empty() || differing > (start.size() == kRecordingMagic.size() ? 1 : 0)) return;
  try {
    Read(in);
  } catch (const Error& error) {
    *this = {};
    problem_ = error;
  }
}

void RecordingSection::Read(ByteCursor in) {
  const std::uint64_t start = in.offset();
  if (in.ReadBytes(kRecordingMagic.size()) != kRecordingMagic) FailCorrupt(kSectionName, start, "its magic is wrong");
  if (const std::uint64_t version = in.ReadU64(); version != kRecordingVersion) {
    Fail(ErrorCode::kUnsupported, "the {} at offset {} has version {}, and this memprofd reads {}; use a newer one",
         kSectionName, start, version, kRecordingVersion);
  }
  const std::uint64_t length = in.ReadU64();
  const std::uint64_t checksum = in.ReadU64();
  ByteCursor body = in.Take(length, kSectionName);
  if (RecordingChecksum({body.data(), length}) != checksum) {
    FailCorrupt(kSectionName, start, "its {} bytes do not match their checksum", length);
  }
  missed_ = ReadTexts(body);
  if (body.ReadU64() == 0) return;
  run_ = ReadRun(body);
  rows_ = TakeItems(body, sizeof(HeapCounters), "rows");
  entries_ = TakeItems(body, kRecordingEntryBytes, "entries");
  timeline_ = TakeItems(body, 1, "bytes of the timeline");
  histograms_ = TakeItems(body, 1, "bytes of histograms");
}

std::vector<std::string> RecordingSection::Gaps() const {
  if (!problem_) return missed_;
  return {
      fmt::format("only LLVM's part is read, without the peak and the list of what was missed: {}", problem_->what())};
}

std::uint32_t RecordingSection::CheckedRow(std::uint64_t row, const ByteCursor& in) const {
  if (row >= row_count()) FailCorrupt(kSectionName, in.offset(), "row {} is not among its {}", row, row_count());
  return static_cast<std::uint32_t>(row);
}

std::uint32_t RecordingSection::RowOf(std::uint64_t info_offset) const {
  const auto at = [&](std::uint64_t entry) { return entries_.data() + entry * kRecordingEntryBytes; };
  const auto offset_of = [&](std::uint64_t entry) { return LoadUnaligned<std::uint64_t>(at(entry)); };
  const auto entries = std::views::iota(0U, static_cast<std::uint32_t>(entries_.left() / kRecordingEntryBytes));
  const auto found = std::ranges::lower_bound(entries, info_offset, {}, offset_of);
  if (found == entries.end() || offset_of(*found) != info_offset) {
    FailCorrupt(kSectionName, entries_.offset(), "it lacks the allocation entry at offset {}", info_offset);
  }
  return CheckedRow(LoadUnaligned<std::uint32_t>(at(*found) + sizeof info_offset), entries_);
}

HeapTimeline RecordingSection::ReadTimeline() const {
  ByteCursor in = timeline_;
  HeapTimeline timeline{.interval_ns = in.ReadLeb()};
  const std::uint64_t intervals = ReadLebCount(in, HeapTimeline::kMaxIntervals, "intervals");
  while (timeline.live_sizes.size() < intervals) {
    timeline.live_sizes.push_back(in.ReadLeb());
    timeline.resident_sizes.push_back(in.ReadLeb());
  }
  timeline.series.resize(ReadLebCount(in, row_count(), "series"));
  for (HeapTimeline::Series& series : timeline.series) {
    series.row = CheckedRow(in.ReadLeb(), in);
    series.steps.resize(ReadLebCount(in, intervals, "steps"));
    std::uint64_t next = 0;  // The first interval that the next step may have.
    for (HeapTimeline::Step& step : series.steps) {
      const std::uint64_t gap = in.ReadLeb();
      if (gap >= intervals - next) FailCorrupt(kSectionName, in.offset(), "a step is past the last interval");
      step = {static_cast<std::uint32_t>(next + gap), in.ReadLeb()};
      next = step.interval + 1;
    }
  }
  return timeline;
}

std::map<std::uint32_t, AccessHistogram> RecordingSection::ReadHistograms() const {
  ByteCursor in = histograms_;
  std::map<std::uint32_t, AccessHistogram> histograms;
  for (std::uint64_t left = ReadLebCount(in, row_count(), "histograms"); left > 0; --left) {
    AccessHistogram& histogram = histograms[CheckedRow(in.ReadLeb(), in)];
    const std::uint64_t marks = in.ReadLeb();
    histogram.is_truncated = marks % 2 != 0;
    histogram.cells.resize(ReadLebCount(in, kMaxHistogramCells, "cells"));
    for (std::uint64_t& cell : histogram.cells) cell = in.ReadLeb();
    for (std::uint64_t saturated = marks / 2; saturated > 0; --saturated) histogram.saturated.insert(in.ReadLeb());
  }
  return histograms;
}

}  // namespace memprofd
