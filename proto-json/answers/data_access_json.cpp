#include <algorithm>

#include "proto-json/answers/answers.h"

namespace memprofd {

std::string DataAccessJson(const Envelope& envelope, const DataAccess& data) {
  AnswerWriter json(envelope);
  json.BeginAnswer().Member("record_count", data.records.size());
  json.Member("cold_symbol_count", data.cold_symbols.size());
  json.Member("cold_literal_hash_count", data.cold_literal_hashes.size());
  // Strings are stored once and named by number, so a small section can stand for any amount of text.
  const auto write_string = [&](std::string_view key, std::uint64_t index) {
    constexpr std::size_t kMaxAnswerBytes = 8 * kMaxPageBytes;
    if (json.size() + data.strings[index].size() > kMaxAnswerBytes) {
      Fail(ErrorCode::kTooLarge, "this page would pass {} bytes; ask with a smaller limit", kMaxAnswerBytes);
    }
    json.Member(key, data.strings[index]);
  };
  json.ListMember("records", envelope.range.Of<DataRecord>(data.records), [&](const DataRecord& record) {
    if (record.is_literal) {
      json.Member("symbol", std::nullopt).Member("literal_hash", Hex(record.id));
    } else {
      write_string("symbol", record.id);
      json.Member("literal_hash", std::nullopt);
    }
    json.Member("access_count", record.access_count);
    json.ListMember("locations", record.locations, [&](const DataLocation& location) {
      write_string("file", location.file);
      json.Member("line", location.line);
    });
  });
  json.ArrayMember("cold_symbols", envelope.range.Of<std::string>(data.cold_symbols));
  json.ArrayMember("cold_literal_hashes", envelope.range.Of<std::uint64_t>(data.cold_literal_hashes),
                   [](std::uint64_t hash) { return Hex(hash); });
  json.NextMember(envelope.range.limit,
                  std::max({data.records.size(), data.cold_symbols.size(), data.cold_literal_hashes.size()}));
  return json.EndObject().Finish();
}

}  // namespace memprofd
