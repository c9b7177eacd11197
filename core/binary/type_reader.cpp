#include "core/binary/type_reader.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/base/text.h"
#include "core/base/vectors.h"
#include "core/symbols/type_name.h"

namespace memprofd {
namespace {

bool IsDeclaration(Dwarf_Die entry) { return dwarf_hasattr(&entry, DW_AT_declaration) != 0; }

bool IsStoredMember(Dwarf_Die entry) {
  const int tag = dwarf_tag(&entry);
  return tag == DW_TAG_inheritance || (tag == DW_TAG_member && !IsDeclaration(entry));
}

std::uint64_t OffsetOf(Dwarf_Die member) { return OwnNumber(member, DW_AT_data_member_location).value_or(0); }

// The lowest set bit, but no more than a pointer needs.
std::uint32_t LikelyAlignment(std::uint64_t offset_or_size) { return 1U << std::countr_zero(offset_or_size | 8); }

// Of each dimension. Nothing for one without a bound.
std::vector<std::optional<std::uint64_t>> ExtentsOf(Dwarf_Die array) {
  std::vector<std::optional<std::uint64_t>> extents;
  ForEachChild(array, [&](Dwarf_Die range) {
    const std::optional<std::uint64_t> last = OwnNumber(range, DW_AT_upper_bound);
    if (dwarf_tag(&range) == DW_TAG_subrange_type) extents.push_back(last ? *last + 1 : OwnNumber(range, DW_AT_count));
  });
  return extents;
}

Entry FirstTypeArgumentOf(Entry type) {
  Entry argument;
  if (!type) return argument;
  ForEachChild(*type, [&](Dwarf_Die child) {
    if (!argument && dwarf_tag(&child) == DW_TAG_template_type_parameter) argument = LinkOf(child, DW_AT_type);
  });
  return argument;
}

}  // namespace

// An entry has no link to its parent, so this descends from the unit's root.
std::string TypeReader::ScopeOf(Dwarf_Die entry) {
  entry = LinkOf(entry, DW_AT_specification).value_or(entry);
  std::string scope;
  Dwarf_Die parent;
  if (dwarf_diecu(&entry, &parent, nullptr, nullptr) == nullptr) return scope;
  for (int depth = 0; depth < kMaxTypeDepth; ++depth) {
    const auto [known, is_new] = children_.try_emplace(parent.addr);
    std::vector<Dwarf_Die>& children = known->second;
    if (is_new) ForEachChild(parent, [&](Dwarf_Die child) { children.push_back(child); });
    const auto after = std::ranges::upper_bound(children, entry.addr, std::less<>(), &Dwarf_Die::addr);
    if (after == children.begin() || after[-1].addr == entry.addr) break;
    parent = after[-1];
    // A local class goes by its own name.
    if (TagOf(parent) != DW_TAG_namespace && !IsClassTag(TagOf(parent))) return {};
    const std::string_view name = NameOfEntry(Peeled(parent).value_or(parent));
    if (!name.empty()) scope.append(name).append("::");
  }
  return scope;
}

std::string TypeReader::NameOf(Entry type, int depth) {
  if (depth > kMaxTypeDepth) return "…";
  const bool is_const = TagOf(type) == DW_TAG_const_type;
  type = Peeled(type, true);
  if (!type) return "void";
  const auto inner = [&] { return NameOf(LinkOf(type, DW_AT_type), depth + 1); };
  switch (const int tag = TagOf(type)) {
    case DW_TAG_pointer_type:
      return inner() + '*';
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return inner() + '&';
    case DW_TAG_ptr_to_member_type:
      return "pointer to member";
    case DW_TAG_subroutine_type:
      return "function";
    case DW_TAG_array_type: {
      std::string name = inner();
      for (const auto extent : ExtentsOf(*type)) name += extent ? fmt::format("[{}]", *extent) : "[]";
      return name;
    }
    default:
      const std::string_view name = NameOfEntry(type);
      return fmt::format("{}{}{}", is_const ? "const " : "", tag == DW_TAG_base_type ? "" : ScopeOf(*type),
                         !name.empty()              ? name
                         : tag == DW_TAG_union_type ? "{unnamed union}"
                                                    : "{unnamed type}");
  }
}

std::vector<Dwarf_Die> TypeReader::DefinitionsOf(Dwarf_Die declaration) {
  std::vector<Dwarf_Die> found = find_classes_(dwarf_diename(&declaration));
  if (found.empty()) return found;
  const std::string scope = ScopeOf(declaration);
  std::erase_if(found, [&](Dwarf_Die definition) { return ScopeOf(definition) != scope; });
  return found;
}

Entry TypeReader::Defined(Entry type) {
  type = Peeled(type);
  if (!IsClassTag(TagOf(type)) || !IsDeclaration(*type)) return type;
  const std::vector<Dwarf_Die> definitions = DefinitionsOf(*type);
  return definitions.size() == 1 ? definitions[0] : type;
}

TypeReader::Shape TypeReader::ShapeOf(Entry type, int depth) {
  const std::optional<std::uint64_t> stated = type ? OwnNumber(*type, DW_AT_alignment) : std::nullopt;
  type = Defined(type);
  if (!type || depth > kMaxTypeDepth || IsDeclaration(*type)) return {};
  // A type that contains itself finds this entry, which has no size.
  if (const auto [known, is_new] = shapes_.try_emplace(type->addr); !is_new) return known->second;
  Shape shape{OwnNumber(*type, DW_AT_byte_size)};
  const int tag = TagOf(type);
  if (IsClassTag(tag)) {
    shape = ShapeOfClass(*type, depth);
  } else if (tag == DW_TAG_array_type) {
    shape = ShapeOf(LinkOf(type, DW_AT_type), depth + 1);
    for (const auto extent : ExtentsOf(*type)) {
      if (shape.size) *shape.size *= extent.value_or(0);
    }
    if (dwarf_hasattr(&*type, DW_AT_GNU_vector) != 0) shape.alignment = shape.size.value_or(1);
  } else {
    const bool is_pair =
        tag == DW_TAG_ptr_to_member_type && TagOf(Peeled(LinkOf(type, DW_AT_type))) == DW_TAG_subroutine_type;
    shape.size = shape.size.value_or(is_pair ? 16 : 8);
    shape.alignment = *shape.size / (is_pair || OwnNumber(*type, DW_AT_encoding) == DW_ATE_complex_float ? 2 : 1);
  }
  shape.alignment = std::max({shape.alignment, stated.value_or(1), OwnNumber(*type, DW_AT_alignment).value_or(1)});
  if (!std::has_single_bit(shape.alignment) || shape.alignment > UINT32_MAX) shape.alignment = 1;
  if (shape.size > UINT32_MAX) shape.size.reset();
  return shapes_[type->addr] = shape;
}

TypeReader::Shape TypeReader::ShapeOfClass(Dwarf_Die type, int depth) {
  Shape shape{.size = OwnNumber(type, DW_AT_byte_size), .is_empty = true};
  bool is_packed = false;
  ForEachChild(type, [&](Dwarf_Die member) {
    if (!IsStoredMember(member)) return;
    const bool is_base = dwarf_tag(&member) == DW_TAG_inheritance;
    const Shape inner = ShapeOf(LinkOf(member, DW_AT_type), depth + 1);
    const std::uint64_t alignment =
        OwnNumber(member, DW_AT_alignment)
            .value_or(inner.size ? inner.alignment : LikelyAlignment(OffsetOf(member) | shape.size.value_or(0)));
    shape.alignment = std::max(shape.alignment, alignment);
    shape.is_empty &= is_base && inner.is_empty;
    shape.has_virtual_base |= is_base && (inner.has_virtual_base || OwnNumber(member, DW_AT_virtuality) > 0U);
    is_packed |= dwarf_hasattr(&member, DW_AT_bit_size) == 0 && (OffsetOf(member) & (alignment - 1)) != 0;
  });
  if (is_packed || (shape.size.value_or(0) & (shape.alignment - 1)) != 0) shape.alignment = 1;
  return shape;
}

TypeMember TypeReader::ReadMember(Dwarf_Die member) {
  const Entry type = LinkOf(member, DW_AT_type);
  const Shape shape = ShapeOf(type);
  const std::uint64_t stated_alignment = OwnNumber(member, DW_AT_alignment).value_or(shape.alignment);
  TypeMember read{.name = WithStrayBytesEscaped(NameOfEntry(member)),
                  .type = SimpleTypeName(NameOf(type)),
                  .offset = static_cast<std::uint32_t>(OffsetOf(member)),
                  .size = static_cast<std::uint32_t>(shape.size.value_or(0)),
                  .alignment = std::max(static_cast<std::uint32_t>(stated_alignment), 1U),
                  .is_size_assumed = !shape.size};
  if (read.name.starts_with("_vptr")) {
    read.kind = TypeMember::kVtablePointer;
    read.type = "vtable pointer";
  } else if (dwarf_tag(&member) == DW_TAG_inheritance) {
    read.kind = TypeMember::kBase;
    if (shape.is_empty) read.size = 0;
  } else if (const std::optional<std::uint64_t> bits = OwnNumber(member, DW_AT_bit_size)) {
    // Before DWARF 5, the offset counts from the most significant bit of a word.
    const std::uint64_t word_end = 8 * (read.offset + OwnNumber(member, DW_AT_byte_size).value_or(read.size));
    const std::uint64_t first = OwnNumber(member, DW_AT_data_bit_offset)
                                    .value_or(word_end - OwnNumber(member, DW_AT_bit_offset).value_or(0) - *bits);
    read.offset = static_cast<std::uint32_t>(first / 8);
    read.bit_offset = first % 8;
    read.bit_size = static_cast<std::uint32_t>(*bits);
    read.size = static_cast<std::uint32_t>((read.bit_offset + *bits + 7) / 8);
  }
  return read;
}

void TypeReader::ReadMembers(Dwarf_Die definition, DataType& type) {
  std::vector<Dwarf_Die> entries;
  ForEachChild(definition, [&](Dwarf_Die child) {
    if (IsStoredMember(child)) entries.push_back(child);
  });
  if (ShapeOf(definition).has_virtual_base) {
    type.problem = "it has a virtual base, whose place is known only at run time";
  } else if (entries.size() > DataType::kMaxMembers) {
    type.problem = fmt::format("it has more than {} members", DataType::kMaxMembers);
  }
  if (entries.empty() || !type.problem.empty()) return;
  for (const Dwarf_Die entry : entries) type.members.push_back(ReadMember(entry));
  StableSort(type.members,
             [](const TypeMember& one) { return std::pair(one.offset, one.size != 0 || one.is_size_assumed); });
  for (auto member = type.members.begin(); member != type.members.end(); ++member) {
    if (!member->is_size_assumed) continue;
    const std::uint32_t end = type.is_union || member + 1 == type.members.end() ? type.size : member[1].offset;
    member->size = end - std::min(end, member->offset);
    member->alignment = LikelyAlignment(member->offset | member->size);
  }
  // Older C code gives such an array one element.
  const Entry last = Peeled(LinkOf(entries.back(), DW_AT_type));
  const auto extents = TagOf(last) == DW_TAG_array_type ? ExtentsOf(*last) : decltype(ExtentsOf(*last))();
  type.is_flexible = !type.is_union && !extents.empty() && extents[0].value_or(0) <= 1;
}

// The standard libraries wrap a value in classes whose names start with an underscore, and a map's in a pair.
Entry TypeReader::FindValue(Entry storage, std::uint32_t& offset, int& steps_left) {
  const Entry type = Defined(storage);
  if (!IsClassTag(TagOf(type)) || --steps_left < 0) return {};
  const std::string_view name = NameOfEntry(type);
  if (name.starts_with("__aligned_")) return FindValue(FirstTypeArgumentOf(type), offset, steps_left);
  const bool is_pair = name.starts_with("pair<");
  if (!is_pair && !name.empty() && !name.starts_with('_')) return storage;
  Entry value;
  const std::uint32_t start = offset;
  ForEachChild(*type, [&](Dwarf_Die member) {
    if (!IsStoredMember(member) || (is_pair && NameOfEntry(member) != "second")) return;
    if (ShapeOf(LinkOf(member, DW_AT_type)).is_empty) return;
    auto inner_offset = static_cast<std::uint32_t>(start + OffsetOf(member));
    if (const Entry inner = FindValue(LinkOf(member, DW_AT_type), inner_offset, steps_left)) {
      value = inner;
      offset = inner_offset;
    }
  });
  return value;
}

std::shared_ptr<const DataType> TypeReader::Read(Entry type) { return Read(type, true); }

std::shared_ptr<const DataType> TypeReader::Read(Entry type, bool wants_value) {
  const Entry defined = Defined(type);
  if (!defined || TagOf(defined) == DW_TAG_subroutine_type) return nullptr;
  const std::string name = NameOf(Peeled(type, true));
  const Shape shape = ShapeOf(defined);
  DataType read{.size = static_cast<std::uint32_t>(shape.size.value_or(0)),
                .alignment = static_cast<std::uint32_t>(shape.alignment),
                .is_union = TagOf(defined) == DW_TAG_union_type,
                .line = static_cast<std::uint32_t>(OwnNumber(*defined, DW_AT_decl_line).value_or(0))};
  std::shared_ptr<const DataType>& known = types_[fmt::format("{} {} {}", name, read.size, read.line)];
  if (known != nullptr) return wants_value || known->value == nullptr ? known : nullptr;

  NameType(read, name);
  if (IsClassTag(TagOf(defined)) && IsDeclaration(*defined)) {
    read.problem = DefinitionsOf(*defined).empty()
                       ? "the binary only declares it; with clang, -fstandalone-debug adds its definition"
                       : "it is only declared where it is allocated, and several types have its name";
  } else if (IsClassTag(TagOf(defined))) {
    ReadMembers(*defined, read);
    if (!name.starts_with("std::")) read.file = WithStrayBytesEscaped(file_of_(*defined));
  }
  if (read.file.empty()) read.line = 0;
  if (read.role != DataType::kPlain && wants_value) {
    int steps_left = kMaxTypeDepth;
    read.value = Read(read.role == DataType::kControlBlock ? PointeeOf(FirstTypeArgumentOf(defined))
                                                           : FindValue(defined, read.value_offset, steps_left),
                      false);
  }
  return known = std::make_shared<const DataType>(std::move(read));
}

Entry TypeReader::PointerAt(Entry type, std::uint64_t offset) {
  for (int depth = 0; depth < kMaxTypeDepth; ++depth) {
    type = Defined(type);
    const int tag = TagOf(type);
    if (tag == DW_TAG_pointer_type) return offset % 8 == 0 ? type : Entry();
    if (tag == DW_TAG_array_type) {
      type = LinkOf(type, DW_AT_type);
      offset %= std::max<std::uint64_t>(ShapeOf(type).size.value_or(0), 1);
      continue;
    }
    if (tag != DW_TAG_structure_type && tag != DW_TAG_class_type) return {};
    Entry holder;
    ForEachChild(*type, [&](Dwarf_Die member) {
      if (!IsStoredMember(member) || OffsetOf(member) > offset) return;
      if (offset - OffsetOf(member) < ShapeOf(LinkOf(member, DW_AT_type)).size) holder = member;
    });
    if (holder) offset -= OffsetOf(*holder);
    type = LinkOf(holder, DW_AT_type);
  }
  return {};
}

bool TypeReader::IsPolymorphic(Entry type) {
  type = Defined(type);
  return type && dwarf_hasattr(&*type, DW_AT_containing_type) != 0;
}

}  // namespace memprofd
