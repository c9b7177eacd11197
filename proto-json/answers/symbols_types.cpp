#include "proto-json/answers/symbols_types.h"

#include <array>

#include "core/base/vectors.h"
#include "proto-json/answers/symbols_entry.h"

namespace memprofd {
namespace {

constexpr std::array<std::string_view, 3> kMemberKindNames = {"data", "base", "vtable"};
constexpr std::array<std::string_view, 3> kRoleNames = {"plain", "storage", "control_block"};
constexpr std::array<std::string_view, 3> kFormNames = {"any", "object", "array"};

void WriteStoredMember(JsonWriter& json, const TypeMember& member) {
  json.Member("name", member.name).Member("type", member.type).Member("offset", member.offset);
  json.Member("size", member.size).Member("alignment", member.alignment);
  if (member.kind != TypeMember::kData) json.Member("kind", NameOf(member.kind));
  if (member.bit_size != 0) json.Member("bit_offset", member.bit_offset).Member("bit_size", member.bit_size);
  if (member.is_size_assumed) json.Member("size_assumed", true);
}

TypeMember ReadStoredMember(const SymbolsEntryReader& reader, const nlohmann::json& member) {
  if (!member.is_object()) reader.Refuse("members", "a list of objects");
  const std::uint32_t bit_size = reader.NumberIn(member, "bit_size");
  return {reader.Text(member, "name"),
          reader.Text(member, "type"),
          reader.NumberIn(member, "offset"),
          reader.NumberIn(member, "size"),
          std::max(reader.NumberIn(member, "alignment"), 1U),
          reader.Choice<TypeMember::Kind>(member, "kind", kMemberKindNames),
          bit_size != 0 ? reader.NumberIn(member, "bit_offset") : 0,
          bit_size,
          SymbolsEntryReader::Flag(member, "size_assumed")};
}

}  // namespace

std::string_view NameOf(TypeMember::Kind kind) { return kMemberKindNames[kind]; }

std::size_t TypeListWriter::IndexOf(const DataType& type) {
  if (const auto known = indexes_.find(&type); known != indexes_.end()) return known->second;
  JsonWriter json;
  json.BeginObject().Member("name", type.name).Member("size", type.size).Member("alignment", type.alignment);
  if (type.role != DataType::kPlain) json.Member("role", kRoleNames[type.role]);
  if (type.is_union) json.Member("union", true);
  if (type.is_flexible) json.Member("flexible", true);
  if (!type.file.empty()) json.Member("file", type.file).Member("line", type.line);
  if (!type.problem.empty()) json.Member("problem", type.problem);
  if (type.value != nullptr) json.Member("value", IndexOf(*type.value)).Member("value_offset", type.value_offset);
  json.ListMember("members", type.members, [&](const TypeMember& member) { WriteStoredMember(json, member); });
  entries_.emplace_back(json.EndObject().view());
  return indexes_[&type] = entries_.size() - 1;
}

void TypeListWriter::WriteCallsMember(JsonWriter& json, const FunctionSymbol& function) {
  if (function.typed_calls.empty()) return;
  json.ListMember("typed_calls", function.typed_calls, [&](const TypedCall& call) {
    json.ArrayMember("positions", call.positions).Member("form", kFormNames[call.form]);
    if (call.is_returned) json.Member("returned", true);
    json.ArrayMember("types", call.types, [&](const std::shared_ptr<const DataType>& type) { return IndexOf(*type); });
  });
}

std::shared_ptr<DataType> TypeListReader::TypeAt(std::uint32_t index) {
  std::shared_ptr<DataType>& type = types_[index];
  return type != nullptr ? type : type = std::make_shared<DataType>();
}

std::vector<TypedCall> TypeListReader::ReadCalls(const SymbolsEntryReader& reader, const nlohmann::json& function) {
  std::vector<TypedCall> calls;
  for (const nlohmann::json& stored : reader.List(function, "typed_calls")) {
    if (!stored.is_object()) reader.Refuse("typed_calls", "a list of objects");
    TypedCall& call = calls.emplace_back(TypedCall{.form = reader.Choice<TypedCall::Form>(stored, "form", kFormNames),
                                                   .is_returned = SymbolsEntryReader::Flag(stored, "returned")});
    call.positions = reader.Positions(stored);
    for (const nlohmann::json& index : reader.List(stored, "types"))
      call.types.push_back(TypeAt(reader.Number(index, "types")));
  }
  return calls;
}

void TypeListReader::ReadType(const nlohmann::json& entry) {
  const SymbolsEntryReader reader("type", read_count_);
  DataType type{.name = reader.Text(entry, "name"),
                .size = reader.NumberIn(entry, "size"),
                .alignment = std::max(reader.NumberIn(entry, "alignment"), 1U),
                .role = reader.Choice<DataType::Role>(entry, "role", kRoleNames),
                .is_union = SymbolsEntryReader::Flag(entry, "union"),
                .is_flexible = SymbolsEntryReader::Flag(entry, "flexible"),
                .file = reader.Text(entry, "file"),
                .problem = reader.Text(entry, "problem")};
  if (type.name.empty()) reader.Refuse("name", "a name");
  if (!type.file.empty()) type.line = reader.NumberIn(entry, "line");
  if (reader.List(entry, "members").size() > DataType::kMaxMembers) reader.Refuse("members", "at most 4096");
  for (const nlohmann::json& member : reader.List(entry, "members"))
    type.members.push_back(ReadStoredMember(reader, member));
  StableSort(type.members, &TypeMember::offset);
  if (entry.contains("value")) {
    const std::uint32_t index = reader.NumberIn(entry, "value");
    if (index >= read_count_ || TypeAt(index)->value != nullptr) reader.Refuse("value", "an earlier type without one");
    type.value = TypeAt(index);
    type.value_offset = reader.NumberIn(entry, "value_offset");
  }
  *TypeAt(read_count_++) = std::move(type);
}

void TypeListReader::RequireComplete() const {
  if (types_.size() == read_count_) return;
  Fail(ErrorCode::kCorrupt, "the symbols file is damaged: it lacks type {}; write it again with `memprofd symbols`",
       types_.rbegin()->first);
}

}  // namespace memprofd
