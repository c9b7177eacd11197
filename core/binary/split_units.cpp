#include "core/binary/split_units.h"

#include <dwarf.h>

#include <algorithm>
#include <filesystem>

#include "core/binary/dwarf_entries.h"
#include "core/format/byte_cursor.h"

namespace memprofd {
namespace {

constexpr std::uint32_t kMaxPackageColumns = 16;

// Empty for the sections that are of no use here. Version 2 is GNU's, for DWARF 4.
std::string_view PackageSectionOf(std::uint32_t column_id, std::uint32_t version) {
  if (column_id == 1) return ".debug_info.dwo";
  if (column_id == 3) return ".debug_abbrev.dwo";
  if (column_id == 6) return ".debug_str_offsets.dwo";
  return column_id == 8 && version == 5 ? ".debug_rnglists.dwo" : "";
}

std::uint32_t CellOf(std::string_view table, std::uint64_t index) {
  return LoadUnaligned<std::uint32_t>(table.data() + index * sizeof(std::uint32_t));
}

// The part of one of the program's sections at which an attribute of the skeleton points.
std::string_view SkeletonPart(std::string_view section, Dwarf_Die& skeleton, unsigned name) {
  return section.substr(std::min<std::size_t>(OwnNumber(skeleton, name).value_or(0), section.size()));
}

std::uint64_t UnitIdOf(Dwarf_CU* unit) {
  std::uint64_t id = 0;
  dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
  return id;
}

}  // namespace

SplitUnits::SplitUnits(const std::string& binary_path, const ElfFile& program) : program_(program) {
  for (const std::string& path : {binary_path + ".dwp", program.path() + ".dwp"}) {
    if (!package_ && FileStamp::Of(path)) package_ = std::make_unique<ElfFile>(path, ElfFile::Kind::kAny);
  }
  if (!package_) return;
  try {
    ReadPackageIndex();
  } catch (const Error& error) {
    if (!error.offset()) throw;
    package_->FailDamaged(error.what());
  }
}

// libdw reads packages only from release 0.191.
void SplitUnits::ReadPackageIndex() {
  ByteCursor in(package_->SectionBytes(".debug_cu_index"), "unit index");
  const auto version = in.Read<std::uint32_t>();
  const auto columns = in.Read<std::uint32_t>();
  const std::uint64_t units = in.Read<std::uint32_t>();
  const std::uint64_t slots = in.Read<std::uint32_t>();
  if ((version != 2 && version != 5) || columns > kMaxPackageColumns) {
    FailCorrupt(in.part(), 0, "its header is unknown");
  }
  ByteCursor ids = in.Take(slots * sizeof(std::uint64_t), in.part());
  const std::string_view rows = in.ReadBytes(slots * sizeof(std::uint32_t));
  const std::string_view column_ids = in.ReadBytes(columns * sizeof(std::uint32_t));
  const std::string_view offsets = in.ReadBytes(units * column_ids.size());
  const std::string_view sizes = in.ReadBytes(units * column_ids.size());

  for (std::uint32_t column = 0; column < columns; ++column) {
    const std::string_view name = PackageSectionOf(CellOf(column_ids, column), version);
    if (name.empty()) continue;
    const ByteCursor section(package_->SectionBytes(name), "package");
    for (std::uint64_t slot = 0; slot < slots; ++slot) {
      const std::uint64_t row = CellOf(rows, slot);  // From 1; 0 is an empty slot.
      if (row == 0) continue;
      if (row > units) FailCorrupt(in.part(), slot, "it has no unit {}", row);
      const std::uint64_t cell = (row - 1) * columns + column;
      const std::string_view bytes = section.From(CellOf(offsets, cell), "unit").ReadBytes(CellOf(sizes, cell));
      packaged_by_unit_id_[LoadUnaligned<std::uint64_t>(ids.data() + slot * sizeof(std::uint64_t))].push_back(
          {name, bytes});
    }
  }
}

std::optional<Dwarf_Die> SplitUnits::Open(Dwarf_Die& skeleton, const char* dwo_name) {
  if (const auto found = packaged_by_unit_id_.find(UnitIdOf(skeleton.cu)); found != packaged_by_unit_id_.end()) {
    std::vector<DwarfSlice> slices = found->second;
    slices.push_back({".debug_str.dwo", package_->SectionBytes(".debug_str.dwo")});
    if (const std::optional<Dwarf_Die> root = FindUnit(std::move(slices), skeleton)) return root;
    package_->FailDamaged("a unit's header is broken");
  }
  const std::filesystem::path home = program_.RealDirectory();
  const std::filesystem::path name = dwo_name;
  const char* const build_directory = TextAttribute(skeleton, DW_AT_comp_dir);
  for (const std::filesystem::path& path :
       {home / name, home / (build_directory != nullptr ? build_directory : "") / name, home / name.filename()}) {
    try {
      if (const std::optional<Dwarf_Die> root = OpenDwo(path, skeleton)) return root;
    } catch (const Error& error) {
      if (error.is_transient()) throw;
    }
  }
  return std::nullopt;
}

// The sections are copied, so that thousands of units need no descriptors.
std::optional<Dwarf_Die> SplitUnits::OpenDwo(const std::string& path, Dwarf_Die& skeleton) {
  const std::unique_ptr<ElfFile> file = ElfFile::OpenIfThere(path);
  if (!file) return std::nullopt;
  // GCC gives each type unit a section of this name too, and the compilation unit comes last.
  for (auto info = file->sections().rbegin(); info != file->sections().rend(); ++info) {
    if (info->name != ".debug_info.dwo") continue;
    std::vector<DwarfSlice> slices = {{info->name, file->BytesOf(*info), true}};
    for (const char* name : {".debug_abbrev.dwo", ".debug_str.dwo", ".debug_str_offsets.dwo", ".debug_rnglists.dwo"}) {
      slices.push_back({name, file->SectionBytes(name), true});
    }
    file->RequireUnchanged();
    if (const std::optional<Dwarf_Die> root = FindUnit(std::move(slices), skeleton)) return root;
  }
  return std::nullopt;
}

// Adds the program's parts, so that the unit stands by itself.
std::optional<Dwarf_Die> SplitUnits::FindUnit(std::vector<DwarfSlice> slices, Dwarf_Die& skeleton) {
  Dwarf_Half version = 0;
  dwarf_cu_info(skeleton.cu, &version, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr);
  const unsigned address_base = version >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base;
  slices.push_back({".debug_addr.dwo", SkeletonPart(program_.SectionBytes(".debug_addr"), skeleton, address_base)});
  if (version < 5) {
    slices.push_back(
        {".debug_ranges.dwo", SkeletonPart(program_.SectionBytes(".debug_ranges"), skeleton, DW_AT_GNU_ranges_base)});
  }
  auto image = std::make_unique<DwarfImage>(program_, std::move(slices));
  Dwarf_Die root{};
  for (Dwarf_CU* unit = nullptr; dwarf_get_units(image->get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    if (root.addr == nullptr || UnitIdOf(unit) != UnitIdOf(skeleton.cu)) continue;
    images_.push_back(std::move(image));
    return root;
  }
  return std::nullopt;
}

void SplitUnits::RequireUnchanged() const {
  if (package_) package_->RequireUnchanged();
}

}  // namespace memprofd
