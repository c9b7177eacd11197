#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/hash.h"
#include "core/binary/dwarf_image.h"

namespace memprofd {

// The units that -gsplit-dwarf keeps outside the program: in PROGRAM.dwp, or else each in its .dwo file.
class SplitUnits {
 public:
  // `program` has the skeleton units, and has to outlive this. It may be the debug file of `binary_path`.
  SplitUnits(const std::string& binary_path, const ElfFile& program);

  // The root of the skeleton's split unit, valid until `Release`. Nothing if it is missing or from another build.
  std::optional<Dwarf_Die> Open(Dwarf_Die& skeleton, const char* dwo_name);
  void Release() { images_.clear(); }
  void RequireUnchanged() const;

 private:
  void ReadPackageIndex();
  std::optional<Dwarf_Die> OpenDwo(const std::string& path, Dwarf_Die& skeleton);
  std::optional<Dwarf_Die> FindUnit(std::vector<DwarfSlice> slices, Dwarf_Die& skeleton);

  const ElfFile& program_;
  std::unique_ptr<ElfFile> package_;
  HashMap<std::uint64_t, std::vector<DwarfSlice>> packaged_by_unit_id_;
  std::vector<std::unique_ptr<DwarfImage>> images_;
};

}  // namespace memprofd
