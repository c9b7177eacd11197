#include "core/format/indexed_reader.h"

namespace memprofd {

IndexedReader::IndexedReader(std::string_view file)
    : file_(file),
      layout_(ReadLayout(file)),
      records_(layout_.records, HashTable::KeyLength::kStored),
      recording_(file) {
  if (has_radix_stacks()) {
    radix_ = RadixStacks(layout_);
  } else {
    hashed_ = HashedStacks(layout_);
  }
}

std::optional<RecordRef> IndexedReader::FindRecord(Guid guid) const {
  const std::optional<ByteCursor> data = records_.Find(Bits(guid));
  if (!data) return std::nullopt;
  return RecordRef{guid, data->offset(), data->left()};
}

std::vector<RecordRef> IndexedReader::ListRecords() const {
  std::vector<RecordRef> records;
  records.reserve(records_.size());
  records_.ForEach(
      [&](std::uint64_t key, ByteCursor data) { records.push_back({Guid{key}, data.offset(), data.left()}); });
  return records;
}

RecordEntries IndexedReader::ReadEntries(const RecordRef& record) const {
  RecordEntries entries;
  ByteCursor start = BytesOf(record);
  entries.allocs.reserve(ReadAllocCount(start));
  const ByteCursor calls = ForEachAlloc(record, [&](const AllocEntry& entry) { entries.allocs.push_back(entry); });
  start = calls;
  entries.calls.reserve(ReadCallCount(start));
  ForEachCall(calls, [&](const CallEntry& entry) { entries.calls.push_back(entry); });
  return entries;
}

MemInfo IndexedReader::ReadInfo(std::uint64_t info_offset) const {
  MemInfo info;
  for (const Field field : schema().fields()) info[field] = ReadField(info_offset, field);
  info[Field::kAccessHistogram] = 0;
  return info;
}

std::vector<Guid> IndexedReader::ReadCallees(const CallEntry& entry) const {
  if (entry.callees_offset == 0) return {};
  ByteCursor in = layout_.records.payload.From(entry.callees_offset, "record");
  std::vector<Guid> callees(in.ReadCount(sizeof(Guid), "callees"));
  for (Guid& callee : callees) callee = in.Read<Guid>();
  return callees;
}

}  // namespace memprofd
