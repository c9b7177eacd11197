#include <algorithm>

#include "core/index/decoded_record.h"
#include "core/symbols/name_lookup.h"
#include "proto-json/answers/answers.h"
#include "proto-json/answers/record_json.h"
#include "server/api/route.h"

namespace memprofd {
namespace {

// The entries, their sort keys and their sorted copy.
constexpr std::uint64_t kDecodeBytesPerStoredByte = 2;

RecordRef RequireRecord(const Call& call, const Generation& generation, const FunctionRef& function) {
  const IndexedReader& reader = generation.profile().reader();
  if (const std::optional<RecordRef> record = reader.FindRecord(function.guid)) return *record;
  const Guid guid = call.Resolve(generation, function, false);
  if (const std::optional<RecordRef> record = reader.FindRecord(guid)) return *record;
  Fail(ErrorCode::kNotFound, "profile '{}' has no record for {}; /records lists those that it has", generation.name(),
       Hex(guid));
}

// Empty for the stored order, which is also the default where there are no sizes.
std::optional<Field> SortField(const Generation& generation, std::optional<std::optional<Field>> asked) {
  if (!asked) {
    return generation.profile().schema().Has(Field::kTotalSize) ? std::optional(Field::kTotalSize) : std::nullopt;
  }
  if (*asked) RequireFields(generation, {**asked}, "this sort");
  return *asked;
}

}  // namespace

Answer AnswerRecord(Call& call) {
  const Target& target = call.target();
  const FunctionRef function = ParseFunction(call.argument());
  const auto asked_sort = target.Choice<std::optional<Field>>(
      "sort", {{"total_size", Field::kTotalSize}, {"alloc_count", Field::kAllocCount}, {"stored", std::nullopt}});
  const PageRange range = ParsePageRange(target);
  const RecordStyle style{call.thresholds(), ParseFrameTable(target)};

  const Generation& generation = call.Open();
  const IndexedReader& reader = generation.profile().reader();
  const std::optional<Field> sort = SortField(generation, asked_sort);
  const RecordRef record = RequireRecord(call, generation, function);
  const Envelope envelope = call.EnvelopeOf(generation, range);
  call.Reserve(kDecodeBytesPerStoredByte * record.length + PageBytesFor(record.length));
  const std::string key =
      fmt::format("record {} {} {}", generation.id(), Bits(record.guid), sort ? IndexOf(*sort) + 1 : 0);
  const auto decode = [&] {
    auto decoded = std::make_shared<const RecordEntries>(DecodeRecord(reader, record, sort));
    return LruCache::Charged{decoded, BytesHeldBy(decoded->allocs, decoded->calls)};
  };
  const auto entries = call.services().cache.FindOrBuild<RecordEntries>(key, decode, call.stop());
  // Most records hold only call sites, which have no counters.
  const std::string link = target.Elsewhere("/contexts", {"limit", "offset", "revision", "sort", "frames"})
                               .With({{"profile", generation.name()}, {"function", Hex(record.guid)}});
  return {RecordJson(envelope, reader, record.guid, *entries, style, link)};
}

Answer AnswerRecords(Call& call) {
  const std::string_view search = call.target().Text("q").value_or("");
  const bool is_by_match = call.target().Choice<bool>("sort", {{"guid", false}, {"match", true}}).value_or(false);
  const PageRange range = ParsePageRange(call.target());
  const Generation& generation = call.Open();
  const Profile& profile = generation.profile();
  const Names* names = search.empty() ? nullptr : &call.RequireNames(generation, "q");
  const Envelope envelope = call.EnvelopeOf(generation, range);
  call.Reserve(PageBytesFor(range.limit));
  std::span<const RecordRef> records = profile.RecordsByGuid(call.stop());
  std::vector<RecordRef> matches;
  if (names != nullptr) {
    std::vector<Guid> found = SearchFunctions(names->symbols(), search);
    if (is_by_match) RankMatches(names->symbols(), search, found);
    for (const Guid guid : found) {
      std::ranges::copy(std::ranges::equal_range(records, guid, {}, &RecordRef::guid), std::back_inserter(matches));
    }
    records = matches;
  }
  const std::span<const RecordRef> shown = range.Of(records);
  return {RecordListJson(envelope, profile.reader(), {records.size(), {shown.begin(), shown.end()}})};
}

Answer AnswerDataAccess(Call& call) {
  const PageRange range = ParsePageRange(call.target());
  const Generation& generation = call.Open();
  const Envelope envelope = call.EnvelopeOf(generation, range);
  const std::optional<ByteCursor>& section = generation.profile().reader().layout().data_access;
  call.Reserve(PageBytesFor(range.limit));
  return {DataAccessJson(envelope, section ? ReadDataAccess(*section) : DataAccess())};
}

}  // namespace memprofd
