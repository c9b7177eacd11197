#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"
#include "proto-json/request/parameters.h"

namespace memprofd {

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
  json.EndArray().ArrayMember("live_size", timeline.live_sizes).Member("lower_bound", timeline.is_lower_bound);
  json.ArrayMember("rss", timeline.resident_sizes,
                   [](std::uint64_t size) { return size != 0 ? std::optional(size) : std::nullopt; });
  json.Text("rss_note", ResidentSizeNote(timeline));
  json.MemberIf(!timeline.live_sizes.empty(), "peak_index", timeline.peak_interval);
  json.Member("peak_time", static_cast<double>(timeline.run.peak_time_ns) / 1e9);
  if (!by) return json.EndObject().Finish();
  json.ArrayMember("rest", timeline.rest);
  json.PageMembers("rows", timeline.page, [&](const TimelineRow& row) {
    json.PlaceMembers(row.place, *by);
    json.Member("largest", row.largest).Member("lower_bound", row.is_lower_bound);
    json.ArrayMember("values", row.values);
  });
  return json.EndObject().Finish();
}

}  // namespace memprofd
