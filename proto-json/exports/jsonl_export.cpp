#include "proto-json/exports/jsonl_export.h"

#include "core/format/stack_series.h"
#include "proto-json/answers/record_json.h"

namespace memprofd {

void ExportJsonLines(const Envelope& envelope, const Profile& profile, const Thresholds& thresholds, const Sink& sink) {
  const IndexedReader& reader = profile.reader();
  AnswerWriter json(envelope);
  SiteWriter sites(envelope, reader, {thresholds});
  StackSeries stacks(reader);
  for (const RecordRef& record : profile.RecordsByGuid()) {
    const RecordEntries entries = reader.ReadEntries(record);
    BeginRecord(json, record.guid, entries);
    stacks.ForEach(entries.allocs, [&](const AllocEntry& entry, std::span<const Frame> stack) {
      sites.Write(json, entry, stack, stacks.LastId());
      FlushTo(sink, json);
    });
    json.EndArray().Key("call_sites").BeginArray();
    stacks.ForEach(entries.calls, [&](const CallEntry& entry, std::span<const Frame> stack) {
      sites.Write(json, entry, stack);
      FlushTo(sink, json);
    });
    json.EndArray().Member("next", std::nullopt).EndObject().EndLine();
    FlushTo(sink, json);
  }
  FlushTo(sink, json, 1);
}

}  // namespace memprofd
