#pragma once

#include <optional>
#include <string>
#include <string_view>

// Valid DWARF that libdw refuses or misreads, rewritten into DWARF that it reads. No entry moves. Damage ends the
// rewriting where it is, and is left for libdw to report. Little-endian files only.
namespace memprofd {

// An attribute code that DWARF leaves unused. It holds what has to be added to the entry's DW_AT_low_pc.
inline constexpr unsigned kLowPcOffsetAttribute = 0x04;

struct MendedUnits {
  std::string info;
  std::string abbreviations;
};

// Splits DW_FORM_LLVM_addrx_offset into an index and `kLowPcOffsetAttribute`, and turns DW_FORM_ref_sup4, which
// libdw looks up in the wrong file, into its GNU twin. A unit of an unknown version, at which libdw would stop, becomes
// one of an unknown type, which it passes over. Nothing if no unit needs any of this.
std::optional<MendedUnits> MendForms(std::string_view info, std::string_view abbreviations);

// Zeroes the discriminators of .debug_line that need more than libdw's 24 bits. Moves the rows of discarded code from
// address 0 past all code, since libdw would sort them in among the live ones. Turns 64-bit tables, whose last
// four bytes newer releases of libdw miss, into 32-bit ones. Nothing if no table needs any of this.
std::optional<std::string> MendLines(std::string_view lines);

}  // namespace memprofd
