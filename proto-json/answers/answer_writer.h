#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/alloc_type.h"
#include "core/query/top.h"
#include "proto-json/answers/json_writer.h"

namespace memprofd {

// A page ends early, after at least one row, once it is this large.
inline constexpr std::size_t kMaxPageBytes = 8 << 20;

// What every answer about a profile is written with.
struct Envelope {
  std::string_view profile;
  const Schema& schema;
  MetricSet metrics;
  const SymbolTable* symbols = nullptr;
  PageRange range;
  std::function<std::string(std::uint64_t offset)> link_to_page;
  std::vector<std::string> warnings;
  const TypeTable* types = nullptr;

  const FunctionSymbol* SymbolOf(Guid guid) const { return symbols != nullptr ? symbols->Find(guid) : nullptr; }
};

// With null for the metrics that the profile lacks.
void WriteTotalsMember(JsonWriter& json, std::string_view key, const Totals& totals, const MetricSet& metrics);

// Writes the pieces that many answers share.
class AnswerWriter : public JsonWriter {
 public:
  explicit AnswerWriter(const Envelope& envelope) : envelope_(envelope) {}

  const Envelope& envelope() const { return envelope_; }

  // Opens the answer's object, with `profile` and any `warnings`.
  AnswerWriter& BeginAnswer();

  void TotalsMember(std::string_view key, const Totals& totals) {
    WriteTotalsMember(*this, key, totals, envelope_.metrics);
  }
  // `self` and `total`, and for a line `contexts_disagree`.
  void SelfAndTotalMembers(const SelfAndTotal& totals, bool is_line);
  void ThresholdsMember(const Thresholds& thresholds);
  // The schema's fields. Those that have no aggregate are null if it `is_merged`.
  void InfoMember(const MemInfo& info, bool is_merged);
  void TypeMember(AllocType type) { MemberIf(envelope_.schema.CanClassify(), "type", NameOf(type)); }

  // With symbols: `name`, `short_name`, `file` and `line`, and `ambiguous` where it is so.
  void NameMembers(const FunctionSymbol* symbol, std::optional<std::uint32_t> line_offset = {},
                   std::optional<std::uint32_t> column = {});
  // `guid`, and with symbols the names, `symbol`, and an ambiguous function's `definitions`.
  void FunctionMembers(Guid guid);
  // `data_type` and `sizeof`, each null if it is unknown.
  void TypeMembers(std::string_view name, std::uint32_t size) {
    Text("data_type", name).MemberIf(size != 0, "sizeof", size);
  }
  void PlaceMembers(const Place& place, GroupBy by) { PlaceMembers(place, by, SymbolOf(place.guid)); }
  void PlaceMembers(const Place& place, GroupBy by, const FunctionSymbol* symbol);
  const FunctionSymbol* SymbolOf(Guid guid) const { return envelope_.SymbolOf(guid); }

  // `next`, after `shown` of `count` rows from the envelope's offset on.
  void NextMember(std::uint64_t shown, std::uint64_t count);

  // The answer's one list with its `count` and `next`, cut at kMaxPageBytes.
  template <typename Row, typename Write>
  void PageMembers(std::string_view key, const Page<Row>& page, Write write) {
    Member("count", page.count).Key(key).BeginArray();
    std::size_t shown = 0;
    while (shown < page.rows.size() && page_bytes() < kMaxPageBytes) {
      BeginObject();
      write(page.rows[shown++]);
      EndObject();
    }
    EndArray();
    NextMember(shown, page.count);
  }

  // Bytes of this answer that wait in another buffer.
  void AddOtherBytes(std::size_t bytes) { other_bytes_ += bytes; }
  std::size_t page_bytes() const { return size() + other_bytes_; }

 private:
  const Envelope& envelope_;
  std::size_t other_bytes_ = 0;
};

}  // namespace memprofd
