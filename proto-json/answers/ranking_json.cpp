#include <algorithm>

#include "proto-json/answers/answers.h"
#include "proto-json/request/parameters.h"

namespace memprofd {
namespace {

void WriteRanking(JsonWriter& json, const Ranking& ranking) {
  json.Member("by", NameOf(ranking.by)).Member("scope", NameOf(ranking.scope)).Member("sort", NameOf(ranking.metric));
}

void WriteChangeMembers(AnswerWriter& json, const MetricSet& base_metrics, const Change& change) {
  const MetricSet& metrics = json.envelope().metrics;
  WriteTotalsMember(json, "base", change.base, base_metrics);
  json.TotalsMember("new", change.current);
  json.Key("delta").BeginObject().Member("contexts", Delta(change.base.contexts, change.current.contexts));
  for (const Metric metric : kAllMetrics) {
    if (metric == Metric::kColdSize) {
      json.MemberIf(metrics.has_classes() && base_metrics.has_classes(), "cold_contexts",
                    Delta(change.base.cold_contexts, change.current.cold_contexts));
    }
    json.MemberIf(metrics.Has(metric) && base_metrics.Has(metric), NameOf(metric),
                  Delta(change.base[metric], change.current[metric]));
  }
  json.EndObject();
}

void WriteBasePlaceMembers(AnswerWriter& json, const Envelope& base, const DiffRow& row, GroupBy by) {
  const Place place = row.base.value_or(Place());
  json.MemberIf(row.base.has_value(), "base_guid", place.guid);
  if (by == GroupBy::kLine) {
    const FunctionSymbol* symbol = row.base && base.symbols != nullptr ? base.symbols->Find(place.guid) : nullptr;
    json.MemberIf(row.base.has_value(), "base_line_offset", place.line_offset);
    json.Member("base_line", symbol != nullptr ? symbol->LineAt(place.line_offset) : std::nullopt);
  }
  json.Member("removed", !row.current).Member("unsure", row.is_unsure);
}

}  // namespace

std::string TopJson(const Envelope& envelope, const Ranking& ranking, const RankedPlaces& top) {
  AnswerWriter json(envelope);
  WriteRanking(json.BeginAnswer(), ranking);
  json.TotalsMember("totals", top.totals);
  json.TotalsMember("unattributed", top.unattributed);
  json.PageMembers("rows", top.page, [&](const PlaceRow& row) {
    json.PlaceMembers(row.place, ranking.by);
    json.SelfAndTotalMembers(row.totals, ranking.by == GroupBy::kLine);
  });
  return json.EndObject().Finish();
}

std::string DiffJson(const Envelope& envelope, const Envelope& base, const Ranking& ranking, const Diff& diff) {
  AnswerWriter json(envelope);
  json.BeginAnswer().Member("base", base.profile).Member("base_scale", diff.base_scale.factor());
  WriteRanking(json, ranking);
  for (const auto& [key, change] : {std::pair("totals", diff.totals), std::pair("unattributed", diff.unattributed)}) {
    json.Key(key).BeginObject();
    WriteChangeMembers(json, base.metrics, change);
    json.EndObject();
  }
  json.PageMembers("rows", diff.page, [&](const DiffRow& row) {
    const bool is_named_by_base =
        !row.current ||
        (IsByName(ranking.by) ? row.change.current.contexts == 0 && ranking.by == GroupBy::kType
                              : row.base && json.SymbolOf(row.current->guid) == nullptr && base.symbols != nullptr);
    AnswerWriter place(is_named_by_base ? base : envelope);
    place.PlaceMembers(row.current ? *row.current : *row.base, ranking.by);
    json.Raw(place.view());
    if (!IsByName(ranking.by)) WriteBasePlaceMembers(json, base, row, ranking.by);
    WriteChangeMembers(json, base.metrics, row.change);
  });
  return json.EndObject().Finish();
}

std::string FunctionJson(const Envelope& envelope, Guid guid, const FunctionReport& report) {
  AnswerWriter json(envelope);
  json.BeginAnswer().FunctionMembers(guid);
  json.SelfAndTotalMembers(report.totals, false);
  json.Member("caller_count", report.callers.count).Member("callee_count", report.callees.count);
  json.Member("line_count", report.lines.count);
  const auto write_other_file = [&](std::string_view key, const FunctionSymbol* function, std::uint32_t line_offset) {
    if (function != nullptr && function->FileAt(line_offset) != function->file())
      json.Text(key, function->FileAt(line_offset));
  };
  const auto write_neighbour = [&](const PlaceRow& row) {
    json.PlaceMembers(Place{row.place.guid}, GroupBy::kFunction);
    json.TotalsMember("totals", row.totals.total);
  };
  json.ListMember("callers", report.callers.rows, [&](const PlaceRow& row) {
    write_neighbour(row);
    const FunctionSymbol* caller = json.SymbolOf(row.place.guid);
    json.Member("call_line_offset", row.place.line_offset);
    json.Member("call_line", caller != nullptr ? caller->LineAt(row.place.line_offset) : std::nullopt);
    write_other_file("call_file", caller, row.place.line_offset);
  });
  json.ListMember("callees", report.callees.rows, write_neighbour);
  const FunctionSymbol* symbol = json.SymbolOf(guid);
  json.ListMember("lines", report.lines.rows, [&](const PlaceRow& row) {
    json.Member("line_offset", row.place.line_offset);
    if (envelope.symbols != nullptr) {
      json.Member("line", symbol != nullptr ? symbol->LineAt(row.place.line_offset) : std::nullopt);
      write_other_file("file", symbol, row.place.line_offset);
    }
    json.SelfAndTotalMembers(row.totals, true);
  });
  json.NextMember(envelope.range.limit, std::max({report.callers.count, report.callees.count, report.lines.count}));
  return json.EndObject().Finish();
}

}  // namespace memprofd
