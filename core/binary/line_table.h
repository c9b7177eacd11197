#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/binary/debug_info.h"
#include "core/format/byte_cursor.h"

namespace memprofd {

struct SourcePlace {
  const char* file = nullptr;  // As libdw has it; see `LineTable::FullPath`.
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

// The source file that a unit was compiled from, in full; empty when unknown.
std::string MainFileOf(UnitRoots roots);

// Of an entry in a unit with a line table of its own; otherwise empty.
std::string DeclaredFileOf(Dwarf_Die entry);

// Reads the list of directories or of files in a version 5 header. Each value has a DW_LNCT code, a form and bytes.
void ForEachEntryValue(ByteCursor& in, unsigned offset_bytes,
                       const std::function<void(std::uint64_t code, std::uint64_t form, std::string_view)>& visit);

// Those of the files of the line table at `offset`, by index, which libdw does not give. Clang writes them from
// DWARF 5 on. Empty if the table has none or cannot be read.
std::vector<Md5> ReadFileChecksums(std::string_view debug_line, std::uint64_t offset);

// The rows and files of one unit.
class LineTable {
 public:
  LineTable(const DebugInfo& debug_info, const UnitRoots& roots);

  // All zero when no row covers the address.
  SourcePlace At(std::uint64_t address) const;
  // Of every row that covers some of the range.
  std::vector<SourcePlace> Within(AddressRange range) const;

  // The file that DW_AT_decl_file or DW_AT_call_file names, in full; empty when unknown.
  std::string FileAttribute(Dwarf_Die& entry, unsigned name) const;
  // Of the file that DW_AT_decl_file names.
  std::optional<Md5> DeclaredFileChecksum(Dwarf_Die& entry) const;
  // Under the unit's directory, and without "." and "..".
  std::string FullPath(const char* file) const;

 private:
  struct FileEntry {
    Dwarf_Die owner;  // The root of the unit whose table has it.
    Dwarf_Word index;
  };

  std::optional<FileEntry> EntryNamedBy(Dwarf_Die& entry, unsigned name) const;
  std::uint64_t AddressOf(std::size_t row) const;
  std::optional<SourcePlace> PlaceOf(std::size_t row) const;
  std::size_t FirstRowWithAddressOf(std::size_t row) const;
  std::size_t SequencesEndingAfter(std::size_t row) const;
  std::size_t FirstRowAfter(std::uint64_t address) const;

  const DebugInfo& debug_info_;
  UnitRoots roots_;
  Dwarf_Lines* rows_ = nullptr;  // By address.
  std::size_t row_count_ = 0;
  std::vector<std::size_t> end_rows_;  // Those that end a sequence.
};

}  // namespace memprofd
