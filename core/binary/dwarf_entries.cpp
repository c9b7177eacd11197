#include "core/binary/dwarf_entries.h"

#include <dwarf.h>

namespace memprofd {
namespace {

std::string_view NameWithoutArguments(Dwarf_Die entry) {
  const std::string_view whole = NameOfEntry(entry);
  return whole.substr(0, whole.find('<'));
}

}  // namespace

const char* TextAttribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

std::uint32_t NumberAttribute(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&entry, name, &attribute), &number) != 0) return 0;
  return static_cast<std::uint32_t>(number);
}

Entry LinkOf(Entry entry, unsigned attribute) {
  Dwarf_Attribute link;
  Dwarf_Die target;
  if (!entry || dwarf_formref_die(dwarf_attr_integrate(&*entry, attribute, &link), &target) == nullptr) return {};
  return target;
}

std::string_view NameOfEntry(Entry entry) {
  const char* const name = entry ? TextAttribute(*entry, DW_AT_name) : nullptr;
  return name != nullptr ? name : "";
}

int TagOf(Entry entry) { return entry ? dwarf_tag(&*entry) : 0; }

bool IsClassTag(int tag) {
  return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

Entry Peeled(Entry type, bool keeps_name) {
  Entry last_typedef;
  for (int depth = 0; type && depth < kMaxTypeDepth; ++depth) {
    const int tag = TagOf(type);
    if (tag == DW_TAG_typedef) last_typedef = type;
    if (tag == DW_TAG_typedef || tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
        tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type) {
      type = LinkOf(type, DW_AT_type);
    } else if (dwarf_hasattr(&*type, DW_AT_signature) != 0) {
      type = LinkOf(type, DW_AT_signature);
    } else {
      const bool is_unnamed = (IsClassTag(tag) || tag == DW_TAG_enumeration_type) && dwarf_diename(&*type) == nullptr;
      return keeps_name && is_unnamed && last_typedef ? last_typedef : type;
    }
  }
  return {};
}

Entry PointeeOf(Entry type) {
  type = Peeled(type);
  return TagOf(type) == DW_TAG_pointer_type ? Peeled(LinkOf(type, DW_AT_type), true) : Entry();
}

Entry ConstructedBy(Entry function) {
  if (const Entry origin = LinkOf(function, DW_AT_abstract_origin)) function = origin;
  if (!function) return {};
  Entry self;
  ForEachChild(*function, [&](Dwarf_Die child) {
    if (!self && dwarf_tag(&child) == DW_TAG_formal_parameter) self = child;
  });
  const Entry type = PointeeOf(LinkOf(self, DW_AT_type));
  return IsClassTag(TagOf(type)) && NameWithoutArguments(*type) == NameWithoutArguments(*function) ? type : Entry();
}

std::optional<std::uint64_t> OwnNumber(Dwarf_Die entry, unsigned attribute) {
  Dwarf_Attribute found;
  Dwarf_Word number = 0;
  if (dwarf_formudata(dwarf_attr(&entry, attribute, &found), &number) != 0) return std::nullopt;
  return number;
}

}  // namespace memprofd
