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

}  // namespace

void ImportRecords(const IndexedReader& reader, Draft& draft, const Progress& progress) {
  const FrameTable table(reader);
  const std::vector<RecordRef> records = reader.ListRecords();
  if (reader.has_radix_stacks()) CheckRadixExpansion(reader, table, records);
  StackImporter stacks(table, draft.stacks);
  std::uint64_t done = 0;
  for (const RecordRef& source : records) {
    const RecordEntries entries = reader.ReadEntries(source);
    if (!entries.allocs.empty()) draft.infos.KeepOnly(reader.schema());
    DraftRecord& record = draft.RecordOf(source.guid);
    for (const AllocEntry& alloc : entries.allocs) {
      const InfoIndex info = draft.infos.Add(reader.schema(), reader.file().substr(alloc.info_offset));
      record.allocs.push_back({stacks.Import(alloc.stack), info});
    }
    for (const CallEntry& call : entries.calls) {
      record.calls.push_back({stacks.Import(call.stack), reader.ReadCallees(call)});
    }
    progress.Advance("reading records", ++done, records.size());
  }
}

}  // namespace memprofd
