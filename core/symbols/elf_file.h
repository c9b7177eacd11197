#pragma once

#include <gelf.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/file/descriptor.h"
#include "core/file/file_stamp.h"

namespace memprofd {

// An ELF file whose headers and sections all lie within it. It is read with system calls and never mapped,
// so a linker that rewrites it meanwhile cannot crash the reader.
class ElfFile {
 public:
  enum class Kind { kLinked, kAny };

  // Errors name the path.
  explicit ElfFile(std::string path, Kind kind = Kind::kLinked);

  const std::string& path() const { return path_; }
  const Descriptor& descriptor() const { return file_; }
  Elf* get() const { return elf_.get(); }
  const GElf_Ehdr& header() const { return header_; }
  // Bytes; empty if there is none.
  const std::string& build_id() const { return build_id_; }

  struct Section {
    Elf_Scn* handle;
    GElf_Shdr header;
    std::string_view name;
  };
  // Those with bytes in the file.
  std::vector<Section> Sections() const;
  // Unpacks the compressed ones and hides those that are not needed. Call it once, before libdw gets the file.
  void PrepareDebugSections();
  // Empty if there is no such section.
  std::string_view SectionBytes(std::string_view name) const;
  std::vector<GElf_Phdr> Segments() const;
  // Of .symtab and .dynsym.
  void ForEachFunctionName(const std::function<void(std::string_view)>& visit) const;
  // Of the whole file, as .gnu_debuglink has it.
  std::uint32_t Crc32() const;

  // Throws kUnavailable if the file has been written to since it was opened.
  void RequireUnchanged() const;
  // Throws kCorrupt about this file, unless a writer is to blame.
  [[noreturn]] void FailDamaged(std::string_view problem) const;

 private:
  void RequireWithinFile(std::uint64_t offset, std::uint64_t length) const;

  std::string path_;
  Descriptor file_;
  FileStamp stamp_;
  std::unique_ptr<Elf, decltype(&elf_end)> elf_{nullptr, elf_end};
  GElf_Ehdr header_{};
  std::string build_id_;
  std::vector<std::string> unpacked_sections_;
};

}  // namespace memprofd
