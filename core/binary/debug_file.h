#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/binary/elf_file.h"

// Files are looked for where gdb and debuginfod's client keep them. Each function gives null if there is none; a file
// from another build is passed over, and so is a damaged one.
namespace memprofd {

inline constexpr std::string_view kSystemDebugDir = "/usr/lib/debug";

bool HasDwarf(const ElfFile& file);

// The separate file with the binary's DWARF: by build id under each of `debug_dirs`, then by .gnu_debuglink.
std::unique_ptr<ElfFile> FindDebugFile(const ElfFile& binary, std::span<const std::string> debug_dirs);

// The binary of a build id if its DWARF is there too, or else its debug file.
std::unique_ptr<ElfFile> FindByBuildId(std::string_view build_id, std::span<const std::string> debug_dirs);

// The file into which dwz has moved what several binaries share. Empty if `file` names none.
std::string CommonFileName(const ElfFile& file);
std::unique_ptr<ElfFile> FindCommonFile(const ElfFile& file, std::span<const std::string> debug_dirs);

}  // namespace memprofd
