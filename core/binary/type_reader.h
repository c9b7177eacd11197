#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/base/hash.h"
#include "core/binary/dwarf_entries.h"
#include "core/symbols/data_type.h"

namespace memprofd {

// Turns DWARF's types into names and layouts. It keeps entries, so no unit may be released meanwhile. Cycles and
// nesting beyond kMaxTypeDepth end in an unknown size or a shortened name.
class TypeReader {
 public:
  // `find_classes` gives the definitions of the classes with an unqualified name, from all units.
  TypeReader(std::function<std::vector<Dwarf_Die>(const char* name)> find_classes,
             std::function<std::string(Dwarf_Die)> file_of)
      : find_classes_(std::move(find_classes)), file_of_(std::move(file_of)) {}

  // Null for nothing and for a function. Equal types of several units are one.
  std::shared_ptr<const DataType> Read(Entry type);
  // The type of the pointer that lies at this offset in an object of the type.
  Entry PointerAt(Entry type, std::uint64_t offset);
  // A pointer to such a class may well point to a derived one.
  bool IsPolymorphic(Entry type);

 private:
  struct Shape {
    std::optional<std::uint64_t> size;
    std::uint64_t alignment = 1;
    bool is_empty = false;
    bool has_virtual_base = false;
  };

  std::string NameOf(Entry type, int depth = 0);
  std::string ScopeOf(Dwarf_Die entry);
  // Peeled, and a class's definition if any unit has just one.
  Entry Defined(Entry type);
  std::vector<Dwarf_Die> DefinitionsOf(Dwarf_Die declaration);
  Shape ShapeOf(Entry type, int depth = 0);
  Shape ShapeOfClass(Dwarf_Die type, int depth);
  TypeMember ReadMember(Dwarf_Die member);
  void ReadMembers(Dwarf_Die definition, DataType& type);
  std::shared_ptr<const DataType> Read(Entry type, bool wants_value);
  Entry FindValue(Entry storage, std::uint32_t& offset, int& steps_left);

  const std::function<std::vector<Dwarf_Die>(const char*)> find_classes_;
  const std::function<std::string(Dwarf_Die)> file_of_;
  // These go by the entries' addresses.
  HashMap<const void*, std::vector<Dwarf_Die>> children_;
  HashMap<const void*, Shape> shapes_;
  std::map<std::string, std::shared_ptr<const DataType>> types_;  // By name, size and line.
};

}  // namespace memprofd
