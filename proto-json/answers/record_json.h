#pragma once

#include <string>

#include "core/base/sink.h"
#include "core/index/profile.h"
#include "proto-json/answers/answer_writer.h"

namespace memprofd {

struct RecordStyle {
  Thresholds thresholds;
  bool frame_table = false;
};

// One page of a record. Only that page's stacks are read.
std::string RecordJson(const Envelope& envelope, const IndexedReader& reader, Guid guid, const RecordEntries& entries,
                       const RecordStyle& style);

// A damaged record is listed with null counts.
std::string RecordListJson(const Envelope& envelope, const IndexedReader& reader, const Page<RecordRef>& page);

// Every record whole and as stored, one to a line, by GUID.
void ExportJsonLines(const Envelope& envelope, const Profile& profile, const Thresholds& thresholds, const Sink& sink);

}  // namespace memprofd
