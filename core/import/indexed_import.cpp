#include "core/import/indexed_import.h"

#include "core/index/stack_cursor.h"

namespace memprofd {
namespace {

// Moves the stacks of one file into a pool, expanding each stored stack once.
class StackImporter {
 public:
  StackImporter(const FrameTable& table, StackPool& pool)
      : table_(table), pool_(pool), pool_frames_(table.frames().size(), kNoFrame) {}

  StackIndex Import(StackRef ref) {
    const StackPosition position = table_.reader().Locate(ref);
    if (const auto found = imported_.find(position); found != imported_.end()) return found->second;
    stack_.clear();
    for (const FrameIndex frame : cursor_.Read(position)) {
      if (pool_frames_[frame] == kNoFrame) pool_frames_[frame] = pool_.Intern(table_.frames()[frame]);
      stack_.push_back(pool_frames_[frame]);
    }
    return imported_[position] = pool_.Intern(stack_);
  }

 private:
  const FrameTable& table_;
  StackPool& pool_;
  std::vector<FrameIndex> pool_frames_;  // By the file's frame index.
  HashMap<StackPosition, StackIndex> imported_;
  StackCursor cursor_{table_};
  std::vector<FrameIndex> stack_;
};

// Shared root ends let a small file describe billions of frames. Their lengths tell before any memory is spent.
void CheckRadixExpansion(const IndexedReader& reader, const FrameTable& table, std::span<const RecordRef> records) {
  std::vector<bool> seen(reader.position_limit());
  std::uint64_t frames = 0;
  const auto count = [&](const auto& entry) {
    const auto at = static_cast<std::uint64_t>(reader.Locate(entry.stack));
    if (!seen[at]) frames += reader.radix_stacks().Depth(at);
    seen[at] = true;
  };
  for (const RecordRef& record : records) reader.ForEachCall(reader.ForEachAlloc(record, count), count);
  StackPool::CheckTotalDepth(frames);
  table.CheckExpansion(frames);
}

// Adds a recording's rows to those of the runs before. Only the run with the largest heap keeps its peak and timeline.
void ImportRecording(const RecordingSection& section, DraftRecording& all) {
  const auto first_row = static_cast<std::uint32_t>(all.rows.size());
  RecordedRun run = *section.run();
  const bool is_first = all.run.command.empty();
  const bool has_peak = is_first || run.peak_size > all.run.peak_size;
  for (std::uint32_t row = 0; row < section.row_count(); ++row) all.rows.push_back(section.CountersAt(row));
  const std::span rows(all.rows);
  for (HeapCounters& row : has_peak ? rows.first(first_row) : rows.subspan(first_row)) row.peak_size = 0;
  for (auto& [row, histogram] : section.ReadHistograms()) all.histograms[first_row + row] = std::move(histogram);
  if (has_peak) {
    all.timeline = section.ReadTimeline();
    for (HeapTimeline::Series& series : all.timeline.series) series.row += first_row;
    std::swap(all.run, run);
  }
  all.run.processes = SaturatingAdd(all.run.processes, run.processes);
  all.run.peak_rss = std::max(all.run.peak_rss, run.peak_rss);
  all.run.counts_accesses &= is_first || run.counts_accesses;
}

}  // namespace

void ImportRecords(const IndexedReader& reader, Draft& draft, const Progress& progress) {
  const FrameTable table(reader);
  const std::vector<RecordRef> records = reader.ListRecords();
  if (reader.has_radix_stacks()) CheckRadixExpansion(reader, table, records);
  StackImporter stacks(table, draft.stacks);
  const auto first_row = static_cast<std::uint32_t>(draft.recording ? draft.recording->rows.size() : 0);
  if (draft.recording) ImportRecording(reader.recording(), *draft.recording);
  std::uint64_t done = 0;
  for (const RecordRef& source : records) {
    const RecordEntries entries = reader.ReadEntries(source);
    if (!entries.allocs.empty()) draft.infos.KeepOnly(reader.schema());
    DraftRecord& record = draft.RecordOf(source.guid);
    for (const AllocEntry& alloc : entries.allocs) {
      const InfoIndex info = draft.infos.Add(reader.schema(), reader.file().substr(alloc.info_offset));
      record.allocs.push_back({stacks.Import(alloc.stack), info});
      if (draft.recording)
        draft.recording->row_of_info.push_back(first_row + reader.recording().RowOf(alloc.info_offset));
    }
    for (const CallEntry& call : entries.calls) {
      record.calls.push_back({stacks.Import(call.stack), reader.ReadCallees(call)});
    }
    progress.Advance("reading records", ++done, records.size());
  }
}

}  // namespace memprofd
