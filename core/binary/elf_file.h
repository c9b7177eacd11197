#pragma once

#include <gelf.h>

#include <cstdint>
#include <deque>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/file/descriptor.h"
#include "core/file/file_stamp.h"

namespace memprofd {

// In hex, as tools print it.
std::string BuildIdText(std::string_view build_id);

struct ElfSymbol {
  std::string_view name;
  std::uint64_t address = 0;  // 0 for one that another module defines.
  std::uint64_t size = 0;
};

// An ELF file whose headers and sections all lie within it. It is read with system calls and never mapped,
// so a linker that rewrites it meanwhile cannot crash the reader. For one thread at a time.
class ElfFile {
 public:
  enum class Kind { kLinked, kAny };

  // Errors name the path.
  explicit ElfFile(std::string path, Kind kind = Kind::kLinked);
  // Of any kind. Null if it is absent, forbidden or damaged. Trouble that may pass, such as a lack of descriptors,
  // is thrown, lest names be lost for good.
  static std::unique_ptr<ElfFile> OpenIfThere(const std::string& path);

  const std::string& path() const { return path_; }
  // With symbolic links resolved.
  std::filesystem::path RealDirectory() const;
  Elf* get() const { return elf_.get(); }
  const GElf_Ehdr& header() const { return header_; }
  bool is_linked() const { return header_.e_type == ET_EXEC || header_.e_type == ET_DYN; }
  // Bytes; empty if there is none.
  const std::string& build_id() const { return build_id_; }

  struct Section {
    Elf_Scn* handle;
    GElf_Shdr header;
    std::string name;  // ".debug_x" for ".zdebug_x" too.
    bool is_gnu_compressed;

    bool is_code() const { return (header.sh_flags & SHF_EXECINSTR) != 0; }
  };
  // Those with bytes in the file.
  const std::vector<Section>& sections() const { return sections_; }
  const Section* FindSection(std::string_view name) const;
  // Read and unpacked on first need, and kept. Empty if there is no such section.
  std::string_view SectionBytes(std::string_view name) const;
  std::string_view BytesOf(const Section& section) const;
  // An estimate of what `BytesOf` will take.
  std::uint64_t UnpackedSize(const Section& section) const;
  std::vector<GElf_Phdr> Segments() const;

  // Of .symtab, .dynsym and MiniDebugInfo (.gnu_debugdata), with imported ones.
  std::vector<ElfSymbol> FunctionSymbols() const;
  // Whether it has more symbols than those that it exports.
  bool has_symbol_table() const { return FindSection(".symtab") || FindSection(".gnu_debugdata"); }
  // Of the whole file, as .gnu_debuglink has it.
  std::uint32_t Crc32() const;

  // Throws kUnavailable if the file has been written to since it was opened.
  void RequireUnchanged() const;
  // Throws kCorrupt about this file, unless a writer is to blame.
  [[noreturn]] void FailDamaged(std::string_view problem) const;

 private:
  using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

  void ReadSectionHeaders();
  void RequireWithinFile(std::uint64_t offset, std::uint64_t length) const;

  std::string path_;
  Descriptor file_;
  FileStamp stamp_;
  ElfHandle elf_{nullptr, elf_end};
  GElf_Ehdr header_{};
  std::string build_id_;
  std::vector<Section> sections_;
  mutable std::map<const Elf_Scn*, std::string_view> section_bytes_;
  mutable std::deque<std::string> unpacked_;
  mutable ElfHandle mini_debug_info_{nullptr, elf_end};  // Lies in `unpacked_`.
};

}  // namespace memprofd
