#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"
#include "proto-json/request/parameters.h"

namespace memprofd {

std::string TrendJson(const Envelope& envelope, bool is_by_name, const Ranking& ranking,
                      std::span<const TrendPoint> points, const Page<TrendRow>* rows) {
  AnswerWriter json(envelope);
  json.BeginAnswer().Member("order", is_by_name ? "name" : "time").Member("metric", NameOf(ranking.metric));
  json.MemberIf(rows != nullptr, "by", NameOf(ranking.by));
  json.ListMember("points", points, [&](const TrendPoint& point) {
    json.Member("profile", point.profile).Text("modified", point.modified_ns ? IsoTime(*point.modified_ns) : "");
    json.Text("time", point.time_ns ? IsoTime(*point.time_ns) : "");
    if (point.sample != nullptr) {
      WriteTotalsMember(json, "totals", point.sample->totals(), point.sample->metrics());
    } else {
      json.Member("totals", std::nullopt);
    }
    json.Text("problem", point.problem);
  });
  if (rows == nullptr) return json.EndObject().Finish();
  json.Member("scope", NameOf(ranking.scope));
  json.PageMembers("rows", *rows, [&](const TrendRow& row) {
    const std::optional<FunctionSymbol>& symbol = row.owner->symbol;
    if (ranking.by == GroupBy::kType) {
      json.TypeMembers(row.owner->name, row.owner->type_size);
    } else {
      json.PlaceMembers(row.owner->PlaceAt(row.line_offset), ranking.by, symbol ? &*symbol : nullptr);
    }
    json.Member("last_profile", points[row.last_point].profile).Member("removed", row.is_removed);
    json.Member("unsure", row.is_unsure).Member("change", row.change).ArrayMember("values", row.values);
  });
  return json.EndObject().Finish();
}

}  // namespace memprofd
