#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/hash.h"
#include "core/symbols/elf_file.h"

namespace memprofd {

// A .dwp file: the .dwo files of one program, joined. libdw reads these only from release 0.191, so each unit is
// presented to it as a file of its own, made of slices of the package and of the program.
class DwarfPackage {
 public:
  // `program` has the skeleton units, and has to outlive the package.
  DwarfPackage(const std::string& path, const ElfFile& program);

  const ElfFile& file() const { return file_; }
  // The root of the skeleton's split unit, if the package has it. It is valid until `ReleaseUnits`.
  std::optional<Dwarf_Die> OpenUnit(Dwarf_Die& skeleton);
  void ReleaseUnits() { open_units_.clear(); }

 private:
  struct Slice {
    std::string_view section;
    std::string_view bytes;
  };
  struct OpenedUnit {
    std::string section_names;
    std::unique_ptr<Elf, decltype(&elf_end)> elf{nullptr, elf_end};
    std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf{nullptr, dwarf_end};
  };

  void ReadIndex();
  Dwarf* Present(const std::vector<Slice>& slices);

  ElfFile file_;
  const ElfFile& program_;
  HashMap<std::uint64_t, std::vector<Slice>> slices_by_unit_id_;
  std::vector<std::unique_ptr<OpenedUnit>> open_units_;
};

}  // namespace memprofd
