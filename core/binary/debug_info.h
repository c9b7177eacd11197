#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/hash.h"
#include "core/binary/dwarf_entries.h"
#include "core/binary/dwarf_image.h"
#include "core/binary/elf_file.h"
#include "core/binary/range_map.h"
#include "core/binary/split_units.h"
#include "core/source/file_checksums.h"

namespace memprofd {

// The two roots of a compilation unit. They are the same entry unless the unit is split.
struct UnitRoots {
  Dwarf_Die skeleton;  // Has the address ranges and the line table.
  Dwarf_Die contents;  // Has the functions.
};

// A binary with its DWARF, which may be in other files. For one thread at a time. Errors name the file.
class DebugInfo {
 public:
  // `admit` is told about how many bytes the reading will hold, before it starts.
  DebugInfo(const std::string& path, std::span<const std::string> debug_dirs,
            const std::function<void(std::uint64_t)>& admit);

  const ElfFile& binary() const { return binary_; }
  // The binary, or its separate debug file.
  const ElfFile& dwarf_file() const { return separate_ ? *separate_ : binary_; }
  // 0 without DWARF.
  std::size_t unit_count() const { return unit_offsets_.size(); }

  Dwarf_Die Skeleton(std::size_t unit) const;
  // Without the .dwp or .dwo file of a split unit, the skeleton stands in for the contents.
  UnitRoots OpenUnit(std::size_t unit);
  // Without those that are empty, or that the linker has discarded. `is_discarded` tells whether it saw the latter.
  std::vector<AddressRange> RangesOf(Dwarf_Die& entry, Dwarf_Die skeleton, bool* is_discarded = nullptr) const;
  // Of a file in the line table of the unit with this root.
  std::optional<Md5> ChecksumOf(Dwarf_Die root, std::uint64_t file_index) const;

  // Runs work on one unit. Damage ends that work alone and is noted, unless it has ended that of every unit.
  void TryUnit(const std::function<void()>& work);
  // The same for each unit in turn. No Dwarf_Die outlasts its unit's turn.
  void ForEachUnit(const std::function<void(std::size_t unit)>& work);

  // Of the binary and its debug file.
  std::vector<ElfSymbol> FunctionSymbols() const;
  bool has_symbol_table() const { return binary_.has_symbol_table() || dwarf_file().has_symbol_table(); }

  // What has been found missing so far.
  std::vector<std::string> Notes() const;
  void RequireUnchanged() const;
  // Throws kCorrupt, with libdw's reason.
  [[noreturn]] void FailBroken(std::string_view part) const;

 private:
  void ListUnits();
  // Frees the line tables and split units.
  void ReleaseUnits();

  ElfFile binary_;
  std::unique_ptr<ElfFile> separate_;
  std::unique_ptr<ElfFile> common_;
  std::optional<DwarfImage> common_image_;
  std::optional<DwarfImage> image_;
  std::optional<SplitUnits> split_units_;
  std::vector<Dwarf_Off> unit_offsets_;
  mutable HashMap<std::uint64_t, std::vector<Md5>> checksums_;  // By the line table's offset.
  std::size_t missing_dwo_count_ = 0;
  std::string first_missing_dwo_;
  std::size_t broken_unit_count_ = 0;
  std::optional<Error> first_damage_;
};

}  // namespace memprofd
