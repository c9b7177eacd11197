#include "proto-json/answers/answers.h"
#include "proto-json/answers/symbols_types.h"

namespace memprofd {
namespace {

std::string_view MemberLabelOf(const TypeMember& member) { return member.name.empty() ? member.type : member.name; }

void WriteLayoutMember(JsonWriter& json, const TypeMember& member, const MemberAccesses* accesses) {
  json.Text("name", member.name).Member("kind", NameOf(member.kind)).Member("data_type", member.type);
  json.Member("offset", member.offset).Member("size", member.size).Member("size_assumed", member.is_size_assumed);
  if (member.bit_size != 0) json.Member("bit_offset", member.bit_offset).Member("bit_size", member.bit_size);
  json.Member("accesses", accesses != nullptr ? std::optional(accesses->count) : std::nullopt);
  if (accesses != nullptr) json.Member("saturated", accesses->is_saturated).Member("shared", accesses->is_shared);
}

}  // namespace

std::string MemberOrderOf(const Packing& packing) {
  std::string text;
  for (const TypeMember* member : packing.order) text.append(text.empty() ? "" : ", ").append(MemberLabelOf(*member));
  return text;
}

std::string LayoutJson(const Envelope& envelope, const TypeReport& report) {
  const DataType& type = *report.type->element;
  AnswerWriter json(envelope);
  json.BeginAnswer().TypeMembers(report.type->name, type.size);
  json.Text("file", type.file).MemberIf(type.line != 0, "line", type.line).Text("problem", type.problem);
  json.Member("union", type.is_union).Member("flexible", type.is_flexible);
  json.MemberIf(type.problem.empty(), "padding", report.padding);
  json.MemberIf(report.packing.has_value(), "packed_sizeof", report.packing.value_or(Packing()).size);
  json.ArrayMember("packed_order", report.packing.value_or(Packing()).order,
                   [](const TypeMember* member) { return MemberLabelOf(*member); });
  json.Text("value_type", type.value != nullptr ? (*envelope.types)[envelope.types->IndexOf(*type.value)].name : "");
  json.TotalsMember("totals", report.totals);
  json.Member("accesses_estimated", report.are_accesses_scaled);
  json.ListMember("members", type.members, [&](const TypeMember& member) {
    WriteLayoutMember(json, member,
                      report.accesses.empty() ? nullptr : &report.accesses[&member - type.members.data()]);
  });
  json.ListMember("holes", report.holes,
                  [&](const Hole& hole) { json.Member("offset", hole.offset).Member("size", hole.size); });
  return json.EndObject().Finish();
}

}  // namespace memprofd
