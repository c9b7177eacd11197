#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "core/format/indexed_reader.h"
#include "core/format/recording_section.h"
#include "core/write/byte_writer.h"
#include "core/write/sections.h"

namespace memprofd {
namespace {

void WriteText(ByteWriter& out, std::string_view text) {
  out.WriteU64(text.size());
  out.WriteBytes(text);
}

void WriteTexts(ByteWriter& out, const std::vector<std::string>& texts) {
  out.WriteU64(texts.size());
  for (const std::string& text : texts) WriteText(out, text);
}

void AppendLeb(std::string& bytes, std::initializer_list<std::uint64_t> numbers) {
  for (const std::uint64_t number : numbers) protozero::add_varint_to_buffer(&bytes, number);
}

std::string TimelineBytes(const HeapTimeline& timeline) {
  std::string bytes;
  AppendLeb(bytes, {timeline.interval_ns, timeline.live_sizes.size()});
  for (std::size_t i = 0; i < timeline.live_sizes.size(); ++i) {
    AppendLeb(bytes, {timeline.live_sizes[i], timeline.resident_sizes[i]});
  }
  AppendLeb(bytes, {timeline.series.size()});
  for (const HeapTimeline::Series& series : timeline.series) {
    AppendLeb(bytes, {series.row, series.steps.size()});
    std::uint32_t next = 0;
    for (const HeapTimeline::Step& step : series.steps) {
      AppendLeb(bytes, {step.interval - next, step.live_size});
      next = step.interval + 1;
    }
  }
  return bytes;
}

std::string HistogramBytes(const std::map<std::uint32_t, AccessHistogram>& histograms) {
  std::string bytes;
  AppendLeb(bytes, {histograms.size()});
  for (const auto& [row, histogram] : histograms) {
    AppendLeb(bytes, {row, 2 * histogram.saturated.size() + (histogram.is_truncated ? 1 : 0), histogram.cells.size()});
    for (const std::uint64_t cell : histogram.cells) AppendLeb(bytes, {cell});
    for (const std::uint64_t index : histogram.saturated) AppendLeb(bytes, {index});
  }
  return bytes;
}

// The file has each record's entries in the order of the draft.
void WriteEntries(ByteWriter& out, const Draft& draft, std::string_view file) {
  const IndexedReader reader(file);
  const ByteWriter::Slot count_slot = out.WriteSlot();
  std::uint64_t count = 0;
  for (const RecordRef& record : reader.ListRecords()) {
    const DraftAlloc* alloc = draft.FindRecord(record.guid).allocs.data();
    reader.ForEachAlloc(record, [&](const AllocEntry& entry) {
      out.WriteU64(entry.info_offset);
      out.Write(draft.recording->row_of_info[alloc++->info]);
      ++count;
    });
  }
  out.Fill(count_slot, count);
}

}  // namespace

void AppendRecordingSection(const Draft& draft, std::string& file) {
  if (!draft.recording && draft.missed.empty()) return;
  ByteWriter out;
  WriteTexts(out, draft.missed);
  out.WriteU64(draft.recording ? 1 : 0);
  if (draft.recording) {
    const RecordedRun& run = draft.recording->run;
    WriteTexts(out, run.command);
    for (const std::uint64_t number :
         {run.started_unix_ns, run.duration_ns, static_cast<std::uint64_t>(run.ended), run.processes, run.peak_size,
          run.peak_time_ns, run.peak_rss, static_cast<std::uint64_t>(run.counts_accesses)}) {
      out.WriteU64(number);
    }
    out.WriteU64(draft.recording->rows.size());
    for (const HeapCounters& row : draft.recording->rows) out.Write(row);
    WriteEntries(out, draft, file);
    WriteText(out, TimelineBytes(draft.recording->timeline));
    WriteText(out, HistogramBytes(draft.recording->histograms));
  }
  const std::string body = std::move(out).Finish();
  ByteWriter head;
  head.WriteBytes(kRecordingMagic);
  for (const std::uint64_t number : {kRecordingVersion, body.size(), RecordingChecksum(body)}) head.WriteU64(number);
  file.append(std::move(head).Finish()).append(body);
}

}  // namespace memprofd
