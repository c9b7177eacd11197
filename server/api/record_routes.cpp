#include "server/api/record_routes.h"

#include <algorithm>

#include "core/index/decoded_record.h"
#include "core/symbols/name_lookup.h"
#include "proto-json/answers/data_access_json.h"
#include "proto-json/answers/record_json.h"

namespace memprofd {
namespace {

// Some sixty allocation sites. Handing less work than that to another thread costs more than doing it.
constexpr std::uint64_t kQuickRecordBytes = 2048;

struct RecordQuery {
  FunctionRef function;
  std::optional<std::optional<Field>> sort;  // The inner one is empty for the stored order.
  PageRange range;
  RecordStyle style;
};

RecordRef RequireRecord(const Call& call, const Generation& generation, const FunctionRef& function) {
  const IndexedReader& reader = generation.profile().reader();
  if (const std::optional<RecordRef> record = reader.FindRecord(function.guid)) return *record;
  const Guid guid = call.Resolve(generation, function, false);
  if (const std::optional<RecordRef> record = reader.FindRecord(guid)) return *record;
  Fail(ErrorCode::kNotFound, "profile '{}' has no record for {}; /records lists those that it has", generation.name(),
       Hex(guid));
}

std::optional<Field> SortField(const Generation& generation, const RecordQuery& query) {
  if (!query.sort) {
    return generation.profile().schema().Has(Field::kTotalSize) ? std::optional(Field::kTotalSize) : std::nullopt;
  }
  if (*query.sort) RequireFields(generation, {**query.sort}, "this sort");
  return *query.sort;
}

Answer AnswerRecord(Call& call, const RecordQuery& query) {
  const Generation& generation = call.Open();
  const IndexedReader& reader = generation.profile().reader();
  const std::optional<Field> sort = SortField(generation, query);
  const RecordRef record = RequireRecord(call, generation, query.function);
  const std::string key =
      fmt::format("record {} {} {}", generation.id(), Bits(record.guid), sort ? IndexOf(*sort) + 1 : 0);
  const auto entries = call.services().cache.FindOrBuild<RecordEntries>(key, [&] {
    auto decoded = std::make_shared<const RecordEntries>(DecodeRecord(reader, record, sort));
    return LruCache::Charged{decoded, BytesHeldBy(decoded->allocs, decoded->calls)};
  });
  return {RecordJson(call.EnvelopeOf(generation, query.range), reader, record.guid, *entries, query.style)};
}

Answer AnswerRecords(Call& call, std::string_view search, PageRange range) {
  const Generation& generation = call.Open();
  const Profile& profile = generation.profile();
  const Names* names = search.empty() ? nullptr : &call.RequireNames(generation, "q");
  std::span<const RecordRef> records = profile.RecordsByGuid();
  std::vector<RecordRef> matches;
  if (names != nullptr) {
    for (const Guid guid : SearchFunctions(names->symbols(), search)) {
      std::ranges::copy(std::ranges::equal_range(records, guid, {}, &RecordRef::guid), std::back_inserter(matches));
    }
    records = matches;
  }
  const std::span<const RecordRef> shown = range.Of(records);
  return {RecordListJson(call.EnvelopeOf(generation, range), profile.reader(),
                         {records.size(), {shown.begin(), shown.end()}})};
}

}  // namespace

Plan PlanRecord(const RouteRequest& request) {
  const RecordQuery query{
      ParseFunction(request.argument),
      request.target.Choice<std::optional<Field>>(
          "sort", {{"total_size", Field::kTotalSize}, {"alloc_count", Field::kAllocCount}, {"stored", std::nullopt}}),
      ParsePageRange(request.target),
      {ThresholdsOf(request), ParseFrameTable(request.target)}};
  return {[query](Call& call) { return AnswerRecord(call, query); },
          [guid = query.function.guid](const Generation& generation) {
            const std::optional<RecordRef> record = generation.profile().reader().FindRecord(guid);
            return record && record->length <= kQuickRecordBytes;
          }};
}

Plan PlanRecords(const RouteRequest& request) {
  return {[search = std::string(request.target.Text("q").value_or("")),
           range = ParsePageRange(request.target)](Call& call) { return AnswerRecords(call, search, range); }};
}

Plan PlanDataAccess(const RouteRequest& request) {
  return {[range = ParsePageRange(request.target)](Call& call) -> Answer {
    const Generation& generation = call.Open();
    const std::optional<ByteCursor>& section = generation.profile().reader().layout().data_access;
    return {DataAccessJson(call.EnvelopeOf(generation, range), section ? ReadDataAccess(*section) : DataAccess())};
  }};
}

}  // namespace memprofd
