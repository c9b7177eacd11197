#include "core/binary/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "core/base/advice.h"
#include "core/binary/debug_file.h"
#include "core/binary/dwarf_mending.h"
#include "core/binary/line_table.h"

namespace memprofd {
namespace {

// The others, such as location lists, are often a third of the DWARF.
constexpr std::array<std::string_view, 12> kNeededSections = {
    ".debug_info",     ".debug_types", ".debug_abbrev", ".debug_str",      ".debug_str_offsets", ".debug_line",
    ".debug_line_str", ".debug_addr",  ".debug_ranges", ".debug_rnglists", ".debug_loc",         ".debug_loclists"};

std::vector<DwarfSlice> NeededSlicesOf(const ElfFile& file) {
  std::vector<DwarfSlice> slices;
  slices.reserve(kNeededSections.size());
  for (const std::string_view name : kNeededSections) slices.push_back({name, file.SectionBytes(name)});
  return slices;
}

// What libdw decodes and what is collected take about as much again as the sections.
std::uint64_t BytesToRead(const ElfFile& file) {
  std::uint64_t bytes = 0;
  for (const ElfFile::Section& section : file.sections()) {
    if (section.is_code() || section.name.ends_with("tab") || std::ranges::count(kNeededSections, section.name) != 0) {
      bytes += 2 * file.UnpackedSize(section);
    }
  }
  return bytes;
}

Dwarf_Word LowPcOffset(Dwarf_Die& entry) {
  return dwarf_hasattr(&entry, kLowPcOffsetAttribute) != 0 ? OwnNumber(entry, kLowPcOffsetAttribute).value_or(0) : 0;
}

// What libdw cannot know of a range from a list. In a unit that is one piece, lists count from its start, which a
// split unit does not state. A range that would then leave the unit is absolute already.
Dwarf_Addr MissingBase(Dwarf_Die& entry, Dwarf_Die& skeleton, Dwarf_Addr base, Dwarf_Addr end) {
  Dwarf_Addr low = 0;
  Dwarf_Addr high = 0;
  if (entry.cu == skeleton.cu) return LowPcOffset(skeleton);
  if (base != 0 || dwarf_lowpc(&skeleton, &low) != 0 || dwarf_highpc(&skeleton, &high) != 0) return 0;
  return end > high - low ? 0 : low + LowPcOffset(skeleton);
}

}  // namespace

DebugInfo::DebugInfo(const std::string& path, std::span<const std::string> debug_dirs,
                     const std::function<void(std::uint64_t)>& admit)
    : binary_(path) {
  if (!HasDwarf(binary_)) separate_ = FindDebugFile(binary_, debug_dirs);
  if (!HasDwarf(dwarf_file())) return;
  common_ = FindCommonFile(dwarf_file(), debug_dirs);
  if (const std::string name = CommonFileName(dwarf_file()); !common_ && !name.empty()) {
    Fail(ErrorCode::kUnsupported, "{}: dwz has moved part of its DWARF to {}, which is missing or from another build{}",
         dwarf_file().path(), name, Advice(NextStep::kAddCommonDebugFile));
  }
  admit(BytesToRead(binary_) + (separate_ ? BytesToRead(*separate_) : 0) + (common_ ? BytesToRead(*common_) : 0));
  if (common_) {
    std::vector<DwarfSlice> slices = NeededSlicesOf(*common_);
    slices.push_back({".debug_frame", "unread"});  // libdw refuses a file that has nothing but strings.
    common_image_.emplace(*common_, std::move(slices));
  }
  image_.emplace(dwarf_file(), NeededSlicesOf(dwarf_file()));
  split_units_.emplace(path, dwarf_file());
  ReleaseUnits();
  ListUnits();
}

void DebugInfo::ListUnits() {
  Dwarf_CU* unit = nullptr;
  std::uint8_t type = 0;
  Dwarf_Die root;
  int status = 0;
  bool has_unknown_units = false;
  while ((status = dwarf_get_units(image_->get(), unit, &unit, nullptr, &type, &root, nullptr)) == 0) {
    has_unknown_units |= root.addr == nullptr;
    if (root.addr == nullptr || type == DW_UT_type || type == DW_UT_split_type) continue;
    unit_offsets_.push_back(dwarf_dieoffset(&root));
  }
  if (status >= 0 && !has_unknown_units) return;
  try {
    FailBroken(status < 0 ? "a unit header" : "a unit of an unknown version or type");
  } catch (const Error& error) {
    if (unit_offsets_.empty() || error.is_transient()) throw;
    first_damage_ = error;
  }
}

void DebugInfo::TryUnit(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCorrupt || ++broken_unit_count_ == unit_count()) throw;
    if (!first_damage_) first_damage_ = error;
  }
}

void DebugInfo::ForEachUnit(const std::function<void(std::size_t)>& work) {
  // Bounds the memory of libdw's line tables, which is several times that of the section.
  constexpr std::size_t kUnitsBetweenReleases = 256;
  for (std::size_t unit = 0; unit < unit_count(); ++unit) {
    if (unit > 0 && unit % kUnitsBetweenReleases == 0) ReleaseUnits();
    TryUnit([&] { work(unit); });
  }
}

std::vector<ElfSymbol> DebugInfo::FunctionSymbols() const {
  std::vector<ElfSymbol> symbols = binary_.FunctionSymbols();
  if (separate_) std::ranges::copy(separate_->FunctionSymbols(), std::back_inserter(symbols));
  return symbols;
}

void DebugInfo::ReleaseUnits() {
  split_units_->Release();
  checksums_.clear();
  image_->Reopen();
  if (image_->get() == nullptr) FailBroken("its sections");
  if (common_image_) dwarf_setalt(image_->get(), common_image_->get());
}

Dwarf_Die DebugInfo::Skeleton(std::size_t unit) const {
  Dwarf_Die root;
  if (dwarf_offdie(image_->get(), unit_offsets_[unit], &root) == nullptr) FailBroken("a unit header");
  return root;
}

UnitRoots DebugInfo::OpenUnit(std::size_t unit) {
  Dwarf_Die skeleton = Skeleton(unit);
  const char* dwo = TextAttribute(skeleton, DW_AT_dwo_name);
  if (dwo == nullptr) dwo = TextAttribute(skeleton, DW_AT_GNU_dwo_name);
  if (dwo == nullptr) return {skeleton, skeleton};
  if (const std::optional<Dwarf_Die> contents = split_units_->Open(skeleton, dwo)) return {skeleton, *contents};
  if (missing_dwo_count_++ == 0) first_missing_dwo_ = dwo;
  return {skeleton, skeleton};
}

std::vector<AddressRange> DebugInfo::RangesOf(Dwarf_Die& entry, Dwarf_Die skeleton, bool* is_discarded) const {
  std::vector<AddressRange> ranges;
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  std::ptrdiff_t next = 0;
  const bool is_list = dwarf_hasattr(&entry, DW_AT_ranges) != 0;
  while ((next = dwarf_ranges(&entry, next, &base, &begin, &end)) > 0) {
    const Dwarf_Addr unit_base = is_list ? MissingBase(entry, skeleton, base, end) : 0;
    // Linkers move discarded code to 0, 1, -1 or -2.
    const bool is_tombstone = begin + unit_base + 2 <= 3;
    if (is_tombstone && is_discarded != nullptr) *is_discarded = true;
    const Dwarf_Addr shift = is_list ? unit_base : LowPcOffset(entry);
    if (!is_tombstone && begin + shift < end + shift) ranges.push_back({begin + shift, end + shift});
  }
  if (next < 0) FailBroken("a list of address ranges");
  return ranges;
}

std::optional<Md5> DebugInfo::ChecksumOf(Dwarf_Die root, std::uint64_t file_index) const {
  const std::optional<std::uint64_t> offset = OwnNumber(root, DW_AT_stmt_list);
  if (!offset) return std::nullopt;
  if (dwarf_cu_getdwarf(root.cu) != image_->get()) return std::nullopt;  // It is in dwz's common file.
  const auto [known, is_new] = checksums_.try_emplace(*offset);
  if (is_new) known->second = ReadFileChecksums(dwarf_file().SectionBytes(".debug_line"), *offset);
  if (file_index >= known->second.size() || known->second[file_index] == Md5{}) return std::nullopt;
  return known->second[file_index];
}

std::vector<std::string> DebugInfo::Notes() const {
  const std::string& path = binary_.path();
  if (unit_count() == 0) {
    return {
        fmt::format("{} has no DWARF and no separate debug file was found{}", path, Advice(NextStep::kAddDebugInfo))};
  }
  std::vector<std::string> notes;
  if (missing_dwo_count_ > 0) {
    notes.push_back(fmt::format(
        "{}: {} .dwo files, such as {}, are missing, unreadable or from another build; put them or a .dwp beside it",
        path, missing_dwo_count_, first_missing_dwo_));
  }
  if (first_damage_) {
    notes.push_back(fmt::format("{} (compilation units that cannot be read are left out)", first_damage_->what()));
  }
  return notes;
}

void DebugInfo::RequireUnchanged() const {
  binary_.RequireUnchanged();
  dwarf_file().RequireUnchanged();
  if (common_) common_->RequireUnchanged();
  if (split_units_) split_units_->RequireUnchanged();
}

void DebugInfo::FailBroken(std::string_view part) const {
  const char* const reason = dwarf_errmsg(0);
  dwarf_file().FailDamaged(fmt::format("its DWARF is broken in {} ({})", part, reason ? reason : "invalid DWARF"));
}

}  // namespace memprofd
