#include "core/binary/dwarf_mending.h"

#include <dwarf.h>

#include <cstdint>
#include <cstring>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>

#include "core/base/hash.h"
#include "core/binary/line_table.h"
#include "core/format/byte_cursor.h"

namespace memprofd {
namespace {

constexpr std::uint64_t kLlvmAddressForm = 0x2001;
constexpr unsigned kIgnoredAttribute = 0x05;  // Unused by DWARF as well.
constexpr std::uint64_t kMaxDiscriminator = (1 << 24) - 1;

// Calls `visit(unit, version, offset_bytes)` with what follows the version of each unit.
template <typename Visit>
void ForEachDwarfUnit(std::string_view section, Visit visit) {
  for (ByteCursor in(section, "DWARF"); in.left() > 0;) {
    ByteCursor unit;
    try {
      const auto length = in.Read<std::uint32_t>();
      unit = in.Take(length == UINT32_MAX ? in.ReadU64() : length, "DWARF");
      const auto version = unit.Read<std::uint16_t>();
      visit(unit, version, length == UINT32_MAX ? 8U : 4U);
    } catch (const Error&) {
      if (unit.end() == 0) return;  // Without a length, the next unit cannot be found.
    }
  }
}

// Empty if the table can stay as it is.
std::string MendAbbreviationTable(ByteCursor in) {
  std::string table;
  const char* copied = in.data();
  while (in.left() > 0 && in.ReadLeb() != 0) {
    in.SkipLeb();  // The tag, and whether it has children.
    in.Skip(1);
    for (std::uint64_t name = 1; name != 0;) {
      name = in.ReadLeb();
      const char* const form_at = in.data();
      const std::uint64_t form = in.ReadLeb();
      if (form == DW_FORM_implicit_const) in.SkipLeb();
      if (form != kLlvmAddressForm && form != DW_FORM_ref_sup4) continue;
      table.append(copied, form_at);
      copied = in.data();
      if (form == DW_FORM_ref_sup4) {
        protozero::add_varint_to_buffer(&table, DW_FORM_GNU_ref_alt);
      } else {
        protozero::add_varint_to_buffer(&table, DW_FORM_addrx);
        protozero::add_varint_to_buffer(&table, name == DW_AT_low_pc ? kLowPcOffsetAttribute : kIgnoredAttribute);
        protozero::add_varint_to_buffer(&table, DW_FORM_data4);
      }
    }
  }
  if (!table.empty()) table.append(copied, in.data()).push_back('\0');
  return table;
}

void MendExtendedOpcode(ByteCursor in, std::string_view lines, std::optional<std::string>& mended) {
  const auto byte_at = [&](std::uint64_t at) -> char& { return (mended ? *mended : mended.emplace(lines))[at]; };
  const auto opcode = in.Read<std::uint8_t>();
  const std::uint64_t start = in.offset();
  if (opcode == DW_LNE_set_discriminator && in.ReadLeb() > kMaxDiscriminator) {
    for (std::uint64_t at = start; at < in.offset(); ++at) byte_at(at) &= '\x80';
  }
  if (opcode == DW_LNE_set_address && in.left() == sizeof(std::uint64_t) && in.ReadU64() == 0) {
    byte_at(in.offset() - 1) = '\x80';
  }
}

// Copies the directories or the files of a version 5 line table, with offsets of 4 bytes in place of 8.
void NarrowEntries(ByteCursor& in, std::string& narrow) {
  const char* copied = in.data();
  ForEachEntryValue(in, 8, [&](std::uint64_t, std::uint64_t form, std::string_view bytes) {
    if (form != DW_FORM_line_strp && form != DW_FORM_strp) return;
    if (LoadUnaligned<std::uint32_t>(&bytes[4]) != 0) FailCorrupt(in.part(), in.offset(), "an offset needs 64 bits");
    narrow.append(std::exchange(copied, in.data()), &bytes[4]);
  });
  narrow.append(copied, in.data());
}

// Rewrites a 64-bit line table as a 32-bit one at the same offset, and leaves a gap after it. `unit` is what follows
// the version in the original section; the opcodes are taken from `lines`, where they may have been mended.
void NarrowLineTable(ByteCursor unit, unsigned version, std::string& lines) {
  const auto with_length = [](const std::string& bytes) {
    const auto length = static_cast<std::uint32_t>(bytes.size());
    return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + bytes;
  };
  if (unit.left() > INT32_MAX) return;
  const std::uint64_t start = unit.offset() - 14;  // Before the 12 bytes of the length, and the version.
  std::string table = lines.substr(unit.offset() - 2, 2);
  if (version >= 5) table += unit.ReadBytes(2);  // The sizes of an address and a segment selector.
  ByteCursor in = unit.Take(unit.ReadU64(), "DWARF");
  std::string header;
  if (version >= 5) {
    header = in.ReadBytes(6);  // The last of these is the first special opcode.
    header += in.ReadBytes(static_cast<std::uint8_t>(header.back()) - 1U);
    NarrowEntries(in, header);
    NarrowEntries(in, header);
  }
  header += in.ReadBytes(in.left());
  table = with_length(table + with_length(header) + lines.substr(unit.offset(), unit.left()));
  lines.replace(start, table.size(), table);
}

}  // namespace

// A mended table is longer, so it goes to the end of the section, and its units are pointed there.
std::optional<MendedUnits> MendForms(std::string_view info, std::string_view abbreviations) {
  std::optional<MendedUnits> mended;
  HashMap<std::uint64_t, std::uint64_t> new_offsets;
  ForEachDwarfUnit(info, [&](ByteCursor unit, unsigned version, unsigned offset_bytes) {
    if (version < 2 || version > 5) {
      constexpr std::string_view kUnknownType("\x05\0\x80\x08\0\0\0\0", 8);  // Version 5, DW_UT_lo_user.
      if (unit.left() < kUnknownType.size()) return;
      if (!mended) mended = MendedUnits{std::string(info), std::string(abbreviations)};
      mended->info.replace(unit.offset() - 2, kUnknownType.size(), kUnknownType);
      return;
    }
    if (version == 5) unit.Skip(2);  // The unit's type and the size of an address.
    const std::uint64_t field = unit.offset();
    const std::uint64_t offset = offset_bytes == 8 ? unit.ReadU64() : unit.Read<std::uint32_t>();
    const auto [known, is_new] = new_offsets.try_emplace(offset, offset);
    if (is_new) {
      const std::string table = MendAbbreviationTable(ByteCursor(abbreviations, "DWARF").From(offset, "DWARF"));
      if (table.empty()) return;
      if (!mended) mended = MendedUnits{std::string(info), std::string(abbreviations)};
      // Only tables that overlap can grow this much.
      if (mended->abbreviations.size() > 3 * abbreviations.size()) return;
      known->second = mended->abbreviations.size();
      mended->abbreviations += table;
    }
    if (known->second != offset) std::memcpy(&mended->info[field], &known->second, offset_bytes);
  });
  return mended;
}

std::optional<std::string> MendLines(std::string_view lines) {
  std::optional<std::string> mended;
  ForEachDwarfUnit(lines, [&](const ByteCursor& unit, unsigned version, unsigned offset_bytes) {
    ByteCursor program = unit;
    if (version >= 5) program.Skip(2);  // The sizes of an address and a segment selector.
    ByteCursor header = program.Take(offset_bytes == 8 ? program.ReadU64() : program.Read<std::uint32_t>(), "DWARF");
    header.Skip(version >= 4 ? 5 : 4);
    const auto first_special = header.Read<std::uint8_t>();
    const std::string_view operand_counts = header.ReadBytes(first_special - 1U);
    while (program.left() > 0) {
      const auto opcode = program.Read<std::uint8_t>();
      if (opcode >= first_special) continue;
      if (opcode == DW_LNS_fixed_advance_pc) {
        program.Skip(2);
      } else if (opcode != 0) {
        for (auto left = static_cast<std::uint8_t>(operand_counts[opcode - 1]); left > 0; --left) program.SkipLeb();
      } else {
        MendExtendedOpcode(program.Take(program.ReadLeb(), "DWARF"), lines, mended);
      }
    }
    if (offset_bytes == 8) NarrowLineTable(unit, version, mended ? *mended : mended.emplace(lines));
  });
  return mended;
}

}  // namespace memprofd
