#include "proto-json/answers/answer_writer.h"

namespace memprofd {

void WriteTotalsMember(JsonWriter& json, std::string_view key, const Totals& totals, const MetricSet& metrics) {
  json.Key(key).BeginObject().Member("contexts", totals.contexts);
  for (const Metric metric : kAllMetrics) {
    if (metric == Metric::kColdSize) json.MemberIf(metrics.has_classes(), "cold_contexts", totals.cold_contexts);
    json.MemberIf(metrics.Has(metric), NameOf(metric), totals[metric]);
  }
  json.EndObject();
}

AnswerWriter& AnswerWriter::BeginAnswer() {
  BeginObject().Member("profile", envelope_.profile);
  if (!envelope_.warnings.empty()) ArrayMember("warnings", envelope_.warnings);
  return *this;
}

void AnswerWriter::SelfAndTotalMembers(const SelfAndTotal& totals, bool is_line) {
  TotalsMember("self", totals.self);
  TotalsMember("total", totals.total);
  if (is_line) MemberIf(envelope_.schema.CanClassify(), "contexts_disagree", totals.contexts_disagree);
}

void AnswerWriter::ThresholdsMember(const Thresholds& thresholds) {
  Key("thresholds").BeginObject().Member("cold_density", thresholds.cold_density);
  Member("cold_lifetime", thresholds.cold_lifetime_s).Member("hot_density", thresholds.hot_density);
  Member("temporary_lifetime", thresholds.temporary_lifetime_s).EndObject();
}

void AnswerWriter::InfoMember(const MemInfo& info, bool is_merged) {
  Key("info").BeginObject();
  for (const Field field : envelope_.schema.fields()) {
    if (field == Field::kAccessHistogram) continue;
    MemberIf(!is_merged || TraitsOf(field).fold != Fold::kNone, TraitsOf(field).name, info[field]);
  }
  EndObject();
}

void AnswerWriter::NameMembers(const FunctionSymbol* symbol, std::optional<std::uint32_t> line_offset,
                               std::optional<std::uint32_t> column) {
  if (symbol == nullptr) {
    if (envelope_.symbols != nullptr) Raw(R"("name":null,"short_name":null,"file":null,"line":null)");
    return;
  }
  Text("name", symbol->name).Text("short_name", symbol->short_name);
  Text("file", line_offset ? symbol->FileAt(*line_offset, column) : symbol->file());
  Member("line", symbol->LineAt(line_offset.value_or(0)));
  if (symbol->is_ambiguous()) Member("ambiguous", true);
}

void AnswerWriter::FunctionMembers(Guid guid) {
  const FunctionSymbol* symbol = SymbolOf(guid);
  Member("guid", guid);
  NameMembers(symbol);
  if (envelope_.symbols != nullptr) Text("symbol", symbol != nullptr ? symbol->symbol : std::string_view());
  if (symbol == nullptr || !symbol->is_ambiguous()) return;
  ListMember("definitions", symbol->definitions, [&](const Definition& definition) {
    Text("file", definition.file).MemberIf(definition.line != 0, "line", definition.line);
  });
}

void AnswerWriter::PlaceMembers(const Place& place, GroupBy by, const FunctionSymbol* symbol) {
  if (by == GroupBy::kFile) {
    Text("file", place.name);
    return;
  }
  if (by == GroupBy::kType) return TypeMembers(place.name, envelope_.types->SizeOf(place.name));
  Member("guid", place.guid);
  if (by == GroupBy::kLine) Member("line_offset", place.line_offset);
  NameMembers(symbol, by == GroupBy::kLine ? std::optional(place.line_offset) : std::nullopt);
}

void AnswerWriter::NextMember(std::uint64_t shown, std::uint64_t count) {
  const std::uint64_t offset = envelope_.range.offset + shown;
  Text("next", shown > 0 && offset < count ? envelope_.link_to_page(offset) : "");
}

}  // namespace memprofd
