#pragma once

#include <string>

#include "proto-json/answers/answer_writer.h"
#include "proto-json/answers/stack_writer.h"

namespace memprofd {

struct RecordStyle {
  Thresholds thresholds;
  bool frame_table = false;
};

// Writes the sites of records, each as one object.
class SiteWriter {
 public:
  SiteWriter(const Envelope& envelope, const IndexedReader& reader, const RecordStyle& style)
      : reader_(reader), thresholds_(style.thresholds), stacks_(envelope, style.frame_table) {}

  void Write(AnswerWriter& json, const AllocEntry& entry, std::span<const Frame> stack, ContextId id,
             std::span<const std::uint32_t> array_indexes = {});
  void Write(AnswerWriter& json, const CallEntry& entry, std::span<const Frame> stack);

  const StackWriter& stacks() const { return stacks_; }

 private:
  const IndexedReader& reader_;
  const Thresholds thresholds_;
  StackWriter stacks_;
};

// A record's object, up to the opening of `alloc_sites`.
void BeginRecord(AnswerWriter& json, Guid guid, const RecordEntries& entries);

// One page of a record. Only that page's stacks are read. The link is the target that lists the contexts through it.
std::string RecordJson(const Envelope& envelope, const IndexedReader& reader, Guid guid, const RecordEntries& entries,
                       const RecordStyle& style, std::string_view contexts_link = {});

// A damaged record is listed with null counts.
std::string RecordListJson(const Envelope& envelope, const IndexedReader& reader, const Page<RecordRef>& page);

}  // namespace memprofd
