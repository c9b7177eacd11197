#include <algorithm>
#include <array>

#include "core/source/file_checksums.h"
#include "proto-json/answers/answers.h"

namespace memprofd {

std::string_view NameOf(TextFit fit) {
  constexpr std::array<std::string_view, 3> kNames = {"same", "changed", "unknown"};
  return kNames[static_cast<std::size_t>(fit)];
}

std::string SourceJson(const Envelope& envelope, std::string_view file, const SourceReport& report,
                       const SourceText* text) {
  AnswerWriter json(envelope);
  json.BeginAnswer().Member("file", file).Text("file_md5", report.file_md5 ? Hex(*report.file_md5) : "");
  json.Member("line_count", report.lines.size()).Member("function_count", report.functions.size());
  json.ListMember("lines", envelope.range.Of<PlaceRow>(report.lines), [&](const PlaceRow& row) {
    json.PlaceMembers(row.place, GroupBy::kLine);
    json.SelfAndTotalMembers(row.totals, true);
  });
  json.ListMember("functions", envelope.range.Of<PlaceRow>(report.functions), [&](const PlaceRow& row) {
    json.PlaceMembers(row.place, GroupBy::kFunction);
    json.SelfAndTotalMembers(row.totals, false);
    json.ArrayMember("positions", json.SymbolOf(row.place.guid)->positions);
  });
  json.NextMember(envelope.range.limit, std::max(report.lines.size(), report.functions.size()));
  if (text != nullptr) {
    json.Member("text_fit", NameOf(text->fit));
    json.Text("text_unavailable", text->unavailable).Member("text", text->text);
  }
  return json.EndObject().Finish();
}

}  // namespace memprofd
