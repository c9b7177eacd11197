#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string_view>

// Reads the attributes of DWARF's entries, and steps between them. An Entry is nothing for `void` or a broken link,
// and then leads to nothing.
namespace memprofd {

using Entry = std::optional<Dwarf_Die>;

inline constexpr int kMaxTypeDepth = 64;

// These follow DW_AT_abstract_origin and DW_AT_specification. Null, 0 or empty when no entry has the attribute.
const char* TextAttribute(Dwarf_Die& entry, unsigned name);
std::uint32_t NumberAttribute(Dwarf_Die& entry, unsigned name);
Entry LinkOf(Entry entry, unsigned attribute);
std::string_view NameOfEntry(Entry entry);
// 0 for nothing.
int TagOf(Entry entry);
bool IsClassTag(int tag);
// Without qualifiers and typedefs. With `keeps_name`, a typedef stays if it is the only name of its type.
Entry Peeled(Entry type, bool keeps_name = false);
// What a pointer type points to, with its name.
Entry PointeeOf(Entry type);
// The class of a constructor, and nothing for another function.
Entry ConstructedBy(Entry function);
// Of the entry itself.
std::optional<std::uint64_t> OwnNumber(Dwarf_Die entry, unsigned attribute);

template <typename Visit>
void ForEachChild(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child)) visit(child);
}

}  // namespace memprofd
