#include "core/binary/dwarf_image.h"

#include <algorithm>
#include <new>

#include "core/binary/dwarf_mending.h"

namespace memprofd {

DwarfImage::DwarfImage(const ElfFile& source, std::vector<DwarfSlice> slices) {
  std::erase_if(slices, [](const DwarfSlice& slice) { return slice.bytes.empty(); });
  for (DwarfSlice& slice : slices) {
    // libdw would read past the end of a string that has none.
    if ((slice.section.ends_with("_str") || slice.section.ends_with("_str.dwo")) && slice.bytes.back() != '\0') {
      source.FailDamaged(fmt::format("its DWARF is broken in {}", slice.section));
    }
    if (slice.is_copied) slice.bytes = owned_.emplace_back(slice.bytes);
  }
  if (source.header().e_ident[EI_DATA] == ELFDATA2LSB) Mend(slices);

  // The file exists in libelf's memory alone; nothing is ever written.
  elf_.reset(elf_begin(source.descriptor().get(), ELF_C_WRITE, nullptr));
  if (gelf_newehdr(elf_.get(), source.header().e_ident[EI_CLASS]) == nullptr) throw std::bad_alloc();
  const auto add_section = [&](std::size_t name, GElf_Word type, std::string_view bytes) {
    Elf_Scn* const section = elf_newscn(elf_.get());
    Elf_Data* const data = elf_newdata(section);
    if (data == nullptr) throw std::bad_alloc();
    data->d_buf = const_cast<char*>(bytes.data());
    data->d_size = bytes.size();
    GElf_Shdr header{.sh_name = static_cast<GElf_Word>(name), .sh_type = type, .sh_size = bytes.size()};
    gelf_update_shdr(section, &header);
    return static_cast<GElf_Half>(elf_ndxscn(section));
  };
  std::string& names = owned_.emplace_back(1, '\0');
  for (const DwarfSlice& slice : slices) {
    add_section(names.size(), SHT_PROGBITS, slice.bytes);
    names.append(slice.section).push_back('\0');
  }
  GElf_Ehdr header = source.header();
  header.e_shstrndx = add_section(0, SHT_STRTAB, names);
  gelf_update_ehdr(elf_.get(), &header);
  Reopen();
}

void DwarfImage::Mend(std::vector<DwarfSlice>& slices) {
  std::string_view absent;
  const auto bytes_of = [&](std::string_view name) -> std::string_view& {
    const auto found = std::ranges::find_if(
        slices, [&](const DwarfSlice& slice) { return slice.section.substr(0, slice.section.find(".dwo")) == name; });
    return found == slices.end() ? absent : found->bytes;
  };
  if (auto mended = MendForms(bytes_of(".debug_info"), bytes_of(".debug_abbrev"))) {
    bytes_of(".debug_info") = owned_.emplace_back(std::move(mended->info));
    bytes_of(".debug_abbrev") = owned_.emplace_back(std::move(mended->abbreviations));
  }
  if (auto mended = MendLines(bytes_of(".debug_line"))) {
    bytes_of(".debug_line") = owned_.emplace_back(std::move(*mended));
  }
}

}  // namespace memprofd
