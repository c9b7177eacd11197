#include "proto-json/answers/timeline_json.h"

#include "proto-json/answers/units.h"
#include "proto-json/request/parameters.h"

namespace memprofd {
namespace {

void WriteSizesMember(JsonWriter& json, std::string_view key, std::span<const std::uint64_t> sizes) {
  json.Key(key).BeginArray();
  for (const std::uint64_t size : sizes) json.Value(size);
  json.EndArray();
}

}  // namespace

std::string ResidentSizeNote(const Timeline& timeline) {
  if (!timeline.IsResidentFarAboveHeap()) return {};
  return fmt::format(
      "The resident size reached {}, far above the heap's {}. The usual causes are memory from mmap and "
      "fragmentation{}.",
      HumanBytes(timeline.run.peak_rss), HumanBytes(timeline.run.peak_size),
      timeline.run.counts_accesses ? ", and counting accesses takes memory too" : "");
}

std::string TimelineJson(const Envelope& envelope, std::optional<GroupBy> by, const Timeline& timeline) {
  AnswerWriter json(envelope);
  json.BeginAnswer().MemberIf(by.has_value(), "by", NameOf(by.value_or(GroupBy::kFunction)));
  json.Member("interval", timeline.SecondsAt(1)).Key("times").BeginArray();
  for (std::size_t i = 0; i < timeline.live_sizes.size(); ++i) json.Value(timeline.SecondsAt(i));
  WriteSizesMember(json.EndArray(), "live_size", timeline.live_sizes);
  json.Member("lower_bound", timeline.is_lower_bound).Key("rss").BeginArray();
  for (const std::uint64_t size : timeline.resident_sizes) json.Value(size != 0 ? std::optional(size) : std::nullopt);
  json.EndArray().Text("rss_note", ResidentSizeNote(timeline));
  json.MemberIf(!timeline.live_sizes.empty(), "peak_index", timeline.peak_interval);
  json.Member("peak_time", static_cast<double>(timeline.run.peak_time_ns) / 1e9);
  if (!by) return json.EndObject().Finish();
  WriteSizesMember(json, "rest", timeline.rest);
  json.PageMembers("rows", timeline.page, [&](const TimelineRow& row) {
    json.PlaceMembers(row.place, *by);
    json.Member("largest", row.largest).Member("lower_bound", row.is_lower_bound);
    WriteSizesMember(json, "values", row.values);
  });
  return json.EndObject().Finish();
}

}  // namespace memprofd
