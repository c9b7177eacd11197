#include "core/binary/line_table.h"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

namespace memprofd {
namespace {

std::string PathInUnit(Dwarf_Die root, const char* file) {
  if (file == nullptr) return {};
  std::filesystem::path path = file;
  // libdw has put the unit's directory before some relative paths, and not before others.
  const char* const directory = TextAttribute(root, DW_AT_comp_dir);
  if (directory != nullptr && !path.native().starts_with(std::string(directory) + '/')) path = directory / path;
  return path.lexically_normal();
}

std::string FileOfUnit(Dwarf_Die root, std::uint64_t index) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(&root, &files, nullptr) != 0) return {};
  return PathInUnit(root, dwarf_filesrc(files, index, nullptr, nullptr));
}

}  // namespace

std::string MainFileOf(UnitRoots roots) {
  return PathInUnit(roots.skeleton, TextAttribute(roots.contents, DW_AT_name));
}

std::string DeclaredFileOf(Dwarf_Die entry) {
  const std::optional<std::uint64_t> index = OwnNumber(entry, DW_AT_decl_file);
  Dwarf_Die root;
  return index && dwarf_diecu(&entry, &root, nullptr, nullptr) != nullptr ? FileOfUnit(root, *index) : "";
}

void ForEachEntryValue(ByteCursor& in, unsigned offset_bytes,
                       const std::function<void(std::uint64_t, std::uint64_t, std::string_view)>& visit) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> columns(in.Read<std::uint8_t>());
  for (auto& column : columns) column = {in.ReadLeb(), in.ReadLeb()};
  for (std::uint64_t left = in.ReadLeb(); left > 0 && !columns.empty(); --left) {
    for (const auto& [code, form] : columns) {
      const char* const start = in.data();
      if (form == DW_FORM_string) {
        while (in.Read<char>() != '\0') continue;
      } else if (form == DW_FORM_line_strp || form == DW_FORM_strp) {
        in.Skip(offset_bytes);
      } else if (form == DW_FORM_udata) {
        in.SkipLeb();
      } else if (form == DW_FORM_data1 || form == DW_FORM_data2 || form == DW_FORM_data16) {
        in.Skip(form == DW_FORM_data1 ? 1 : form == DW_FORM_data2 ? 2 : 16);
      } else {
        FailCorrupt(in.part(), in.offset(), "form {} is unknown", form);
      }
      visit(code, form, {start, in.data()});
    }
  }
}

std::vector<Md5> ReadFileChecksums(std::string_view debug_line, std::uint64_t offset) {
  try {
    ByteCursor in = ByteCursor(debug_line, "DWARF").From(offset, "DWARF");
    const unsigned offset_bytes = in.Read<std::uint32_t>() == UINT32_MAX ? 8 : 4;
    if (offset_bytes == 8) in.Skip(8);
    if (in.Read<std::uint16_t>() != 5) return {};
    in.Skip(2);  // The sizes of an address and a segment selector.
    ByteCursor header = in.Take(offset_bytes == 8 ? in.ReadU64() : in.Read<std::uint32_t>(), "DWARF");
    header.Skip(5);
    header.Skip(header.Read<std::uint8_t>() - 1U);  // The operand counts of the standard opcodes.
    ForEachEntryValue(header, offset_bytes, [](std::uint64_t, std::uint64_t, std::string_view) {});  // Directories.
    std::vector<Md5> checksums;
    ForEachEntryValue(header, offset_bytes, [&](std::uint64_t code, std::uint64_t form, std::string_view bytes) {
      if (code == DW_LNCT_MD5 && form == DW_FORM_data16) checksums.push_back(LoadUnaligned<Md5>(&bytes.front()));
    });
    return checksums;
  } catch (const Error&) {
    return {};
  }
}

LineTable::LineTable(const DebugInfo& debug_info, const UnitRoots& roots) : debug_info_(debug_info), roots_(roots) {
  if (dwarf_hasattr(&roots_.skeleton, DW_AT_stmt_list) == 0) return;
  if (dwarf_getsrclines(&roots_.skeleton, &rows_, &row_count_) != 0) debug_info.FailBroken("a line table");
  for (std::size_t row = 0; row < row_count_; ++row) {
    bool is_end = false;
    dwarf_lineendsequence(dwarf_onesrcline(rows_, row), &is_end);
    if (is_end) end_rows_.push_back(row);
  }
}

SourcePlace LineTable::At(std::uint64_t address) const {
  const std::size_t next = FirstRowAfter(address);
  if (next == 0) return {};
  // The last row at an address counts. Functions that the linker has folded into one each bring their own rows,
  // and LLVM takes those of the first.
  const std::size_t rows = next - FirstRowWithAddressOf(next - 1);
  const std::size_t own_rows = rows == 1 ? 1 : std::max<std::size_t>(rows / SequencesEndingAfter(next), 1);
  return PlaceOf(next - rows + own_rows - 1).value_or(SourcePlace());
}

std::vector<SourcePlace> LineTable::Within(AddressRange range) const {
  std::size_t row = FirstRowAfter(range.begin);
  if (row > 0) row = FirstRowWithAddressOf(row - 1);
  std::vector<SourcePlace> places;
  for (; row < row_count_ && AddressOf(row) < range.end; ++row) {
    if (const auto place = PlaceOf(row)) places.push_back(*place);
  }
  return places;
}

// dwarf_decl_file refuses index 0, which is the main file in DWARF 5, and aborts in a split unit.
std::optional<LineTable::FileEntry> LineTable::EntryNamedBy(Dwarf_Die& entry, unsigned name) const {
  Dwarf_Attribute attribute;
  Dwarf_Word index = 0;
  if (dwarf_formudata(dwarf_attr_integrate(&entry, name, &attribute), &index) != 0) return {};
  // The index counts in the unit that has the attribute, which after link-time optimization may be another.
  Dwarf_Die owner = roots_.skeleton;
  Dwarf_Half version = 0;
  Dwarf_Die root;
  if (dwarf_cu_die(attribute.cu, &root, &version, nullptr, nullptr, nullptr, nullptr, nullptr) == nullptr) return {};
  if (attribute.cu != roots_.contents.cu) owner = root;
  if (index == 0 && version < 5) return {};
  return FileEntry{owner, index};
}

std::string LineTable::FileAttribute(Dwarf_Die& entry, unsigned name) const {
  const std::optional<FileEntry> file = EntryNamedBy(entry, name);
  return file ? FileOfUnit(file->owner, file->index) : "";
}

std::optional<Md5> LineTable::DeclaredFileChecksum(Dwarf_Die& entry) const {
  const std::optional<FileEntry> file = EntryNamedBy(entry, DW_AT_decl_file);
  return file ? debug_info_.ChecksumOf(file->owner, file->index) : std::nullopt;
}

std::string LineTable::FullPath(const char* file) const { return PathInUnit(roots_.skeleton, file); }

std::uint64_t LineTable::AddressOf(std::size_t row) const {
  Dwarf_Addr address = 0;
  dwarf_lineaddr(dwarf_onesrcline(rows_, row), &address);
  return address;
}

// Nothing for a row that only ends a sequence.
std::optional<SourcePlace> LineTable::PlaceOf(std::size_t row) const {
  Dwarf_Line* const entry = dwarf_onesrcline(rows_, row);
  bool is_end = false;
  int line = 0;
  int column = 0;
  dwarf_lineendsequence(entry, &is_end);
  if (is_end) return std::nullopt;
  dwarf_lineno(entry, &line);
  dwarf_linecol(entry, &column);
  return SourcePlace{dwarf_linesrc(entry, nullptr, nullptr), static_cast<std::uint32_t>(line),
                     static_cast<std::uint32_t>(column)};
}

// Without those that end an earlier sequence.
std::size_t LineTable::FirstRowWithAddressOf(std::size_t row) const {
  while (row > 0 && AddressOf(row - 1) == AddressOf(row) && PlaceOf(row - 1)) --row;
  return row;
}

// How many end together at the next end from this row on; at least 1.
std::size_t LineTable::SequencesEndingAfter(std::size_t row) const {
  const auto end = std::ranges::lower_bound(end_rows_, row);
  row = end == end_rows_.end() ? row_count_ : *end;
  std::size_t count = 1;
  while (row + count < row_count_ && AddressOf(row + count) == AddressOf(row) && !PlaceOf(row + count)) ++count;
  return count;
}

std::size_t LineTable::FirstRowAfter(std::uint64_t address) const {
  const auto rows = std::views::iota(std::size_t{0}, row_count_);
  return *std::ranges::partition_point(rows, [&](std::size_t row) { return AddressOf(row) <= address; });
}

}  // namespace memprofd
