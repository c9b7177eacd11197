#include "proto-json/answers/record_json.h"

#include "core/format/stack_series.h"
#include "core/index/decoded_record.h"

namespace memprofd {
namespace {

std::optional<SiteCounts> CountUnlessDamaged(const IndexedReader& reader, const RecordRef& record) {
  try {
    return CountSites(reader, record);
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

void SiteWriter::Write(AnswerWriter& json, const AllocEntry& entry, std::span<const Frame> stack, ContextId id,
                       std::span<const std::uint32_t> array_indexes) {
  const MemInfo info = reader_.ReadInfo(entry.info_offset);
  json.BeginObject().Member("id", id);
  const bool is_recorded = reader_.recording().run().has_value();
  const HeapCounters counters = is_recorded ? reader_.recording().CountersOf(entry.info_offset) : HeapCounters();
  json.TypeMember(thresholds_.Classify(reader_.ReadTemperature(entry.info_offset, &counters)));
  json.InfoMember(info, false);
  stacks_.StackMember(json, "call_stack", stack, array_indexes);
  json.EndObject();
}

void SiteWriter::Write(AnswerWriter& json, const CallEntry& entry, std::span<const Frame> stack) {
  json.BeginObject();
  stacks_.StackMember(json, "frames", stack);
  json.ArrayMember("callee_guids", reader_.ReadCallees(entry)).EndObject();
}

void BeginRecord(AnswerWriter& json, Guid guid, const RecordEntries& entries) {
  json.BeginAnswer().FunctionMembers(guid);
  json.Member("alloc_site_count", entries.allocs.size()).Member("call_site_count", entries.calls.size());
  json.Key("alloc_sites").BeginArray();
}

std::string RecordJson(const Envelope& envelope, const IndexedReader& reader, Guid guid, const RecordEntries& entries,
                       const RecordStyle& style, std::string_view contexts_link) {
  AnswerWriter json(envelope);
  BeginRecord(json, guid, entries);
  const std::span<const AllocEntry> allocs = envelope.range.Of<AllocEntry>(entries.allocs);
  const std::span<const CallEntry> calls = envelope.range.Of<CallEntry>(entries.calls);

  // The two lists advance together, so that a page that fills up ends both at one offset.
  SiteWriter sites(envelope, reader, style);
  AnswerWriter call_sites(envelope);
  StackSeries alloc_stacks(reader);
  StackSeries call_stacks(reader);
  std::size_t shown = 0;
  for (; shown < std::max(allocs.size(), calls.size()); ++shown) {
    if (json.page_bytes() + call_sites.page_bytes() >= kMaxPageBytes) break;
    if (shown < allocs.size()) {
      const std::span<const Frame> stack = alloc_stacks.Read(allocs, shown);
      sites.Write(json, allocs[shown], stack, alloc_stacks.LastId());
    }
    if (shown < calls.size()) sites.Write(call_sites, calls[shown], call_stacks.Read(calls, shown));
  }
  json.EndArray().Key("call_sites").BeginArray().Raw(call_sites.view()).EndArray();
  sites.stacks().TableMember(json);
  json.Text("contexts", contexts_link);
  json.NextMember(shown, std::max(entries.allocs.size(), entries.calls.size()));
  return json.EndObject().Finish();
}

std::string RecordListJson(const Envelope& envelope, const IndexedReader& reader, const Page<RecordRef>& page) {
  AnswerWriter json(envelope);
  json.BeginAnswer().PageMembers("records", page, [&](const RecordRef& record) {
    const std::optional<SiteCounts> counts = CountUnlessDamaged(reader, record);
    json.FunctionMembers(record.guid);
    json.MemberIf(counts.has_value(), "alloc_site_count", counts.value_or(SiteCounts()).alloc_sites);
    json.MemberIf(counts.has_value(), "call_site_count", counts.value_or(SiteCounts()).call_sites);
  });
  return json.EndObject().Finish();
}

}  // namespace memprofd
