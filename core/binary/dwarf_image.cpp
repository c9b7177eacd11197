#include "core/binary/dwarf_image.h"

#include <algorithm>
#include <new>

#include "core/binary/dwarf_mending.h"

namespace memprofd {
namespace {

// An ELF file in the word size and byte order of `source`, whose sections 1, 2 and so on have the slices' names but
// none of their bytes. The bytes stay where they are, since thousands of split units may share one table of strings.
template <typename FileHeader, typename SectionHeader>
std::string FileOfEmptySections(const ElfFile& source, const std::vector<DwarfSlice>& slices) {
  std::string names(1, '\0');
  std::vector<SectionHeader> sections(1);
  for (const DwarfSlice& slice : slices) {
    sections.push_back({.sh_name = static_cast<GElf_Word>(names.size()), .sh_type = SHT_PROGBITS});
    names.append(slice.section).push_back('\0');
  }
  const std::size_t names_offset = sizeof(FileHeader) + (sections.size() + 1) * sizeof(SectionHeader);
  sections.push_back({.sh_type = SHT_STRTAB,
                      .sh_offset = static_cast<GElf_Word>(names_offset),
                      .sh_size = static_cast<GElf_Word>(names.size())});
  FileHeader header{.e_type = source.header().e_type,
                    .e_machine = source.header().e_machine,
                    .e_version = EV_CURRENT,
                    .e_shoff = sizeof(FileHeader),
                    .e_ehsize = sizeof(FileHeader),
                    .e_shentsize = sizeof(SectionHeader),
                    .e_shnum = static_cast<GElf_Half>(sections.size()),
                    .e_shstrndx = static_cast<GElf_Half>(sections.size() - 1)};
  std::ranges::copy(source.header().e_ident, header.e_ident);

  std::string file;
  const auto append = [&](Elf_Type type, void* bytes, std::size_t size) {
    Elf_Data data{.d_buf = bytes, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
    gelf_xlatetof(source.get(), &data, &data, source.header().e_ident[EI_DATA]);
    file.append(static_cast<const char*>(bytes), size);
  };
  append(ELF_T_EHDR, &header, sizeof(header));
  append(ELF_T_SHDR, sections.data(), sections.size() * sizeof(SectionHeader));
  return file + names;
}

}  // namespace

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

  std::string& headers = owned_.emplace_back(source.header().e_ident[EI_CLASS] == ELFCLASS32
                                                 ? FileOfEmptySections<Elf32_Ehdr, Elf32_Shdr>(source, slices)
                                                 : FileOfEmptySections<Elf64_Ehdr, Elf64_Shdr>(source, slices));
  elf_.reset(elf_memory(headers.data(), headers.size()));
  for (std::size_t index = 0; index < slices.size(); ++index) {
    Elf_Scn* const section = elf_getscn(elf_.get(), index + 1);
    // libdw asks for the first from release 0.189 on, and for the second before.
    for (Elf_Data* const data : {elf_rawdata(section, nullptr), elf_getdata(section, nullptr)}) {
      if (data == nullptr) throw std::bad_alloc();
      data->d_buf = const_cast<char*>(slices[index].bytes.data());
      data->d_size = slices[index].bytes.size();
    }
  }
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
