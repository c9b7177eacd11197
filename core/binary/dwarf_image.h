#pragma once

#include <elfutils/libdw.h>

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/binary/elf_file.h"

namespace memprofd {

struct DwarfSlice {
  std::string_view section;
  std::string_view bytes;
  bool is_copied = false;  // For bytes that do not outlive the image.
};

// Sections in our own memory, mended where libdw needs it, and presented to it as an ELF file. libdw never gets a real
// file: it would map that file's companions (.dwo, dwz), and a build that rewrites one would end the process.
class DwarfImage {
 public:
  // `source` gives the word size and byte order and is blamed for damage.
  DwarfImage(const ElfFile& source, std::vector<DwarfSlice> slices);

  // Null if libdw refuses the sections.
  Dwarf* get() const { return dwarf_.get(); }
  // Frees all that libdw has decoded, which it never does by itself. Every Dwarf_Die becomes invalid.
  void Reopen() { dwarf_.reset(dwarf_begin_elf(elf_.get(), DWARF_C_READ, nullptr)); }

 private:
  void Mend(std::vector<DwarfSlice>& slices);

  std::deque<std::string> owned_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf_{nullptr, dwarf_end};
};

}  // namespace memprofd
