#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/binary/elf_file.h"

namespace memprofd {

// Which function an address is in, without DWARF: by the symbol tables, or else by the unwind tables, which even a
// stripped binary has. The file has to outlive it.
class FunctionRanges {
 public:
  struct Function {
    std::uint64_t start = 0;           // The address itself if no table has it.
    std::span<const ElfSymbol> names;  // The one that people would write first. Maybe none.
  };

  explicit FunctionRanges(const ElfFile& file);

  Function At(std::uint64_t address) const;
  // As a function of its own or as an import.
  bool Mentions(std::string_view name) const;

 private:
  std::uint64_t UnwindStartOf(std::uint64_t address) const;

  std::vector<ElfSymbol> symbols_;  // By address.
  std::string_view unwind_index_;   // The entries of .eh_frame_hdr.
  std::uint64_t unwind_index_address_ = 0;
};

}  // namespace memprofd
