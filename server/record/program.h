#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/binary/elf_file.h"
#include "core/file/descriptor.h"

namespace memprofd::record {

// A command, and the environment under which the instrumented processes that it starts are recorded.
class Program {
 public:
  // Throws if the preloaded library is missing.
  Program(std::vector<std::string> command, const std::filesystem::path& shared_folder, bool slow_unwind);

  const std::string& name() const { return command_.front(); }
  // Returns only if it fails, with errno.
  int Exec() const;
  // One line, with the next step.
  std::string WhyNotStarted(int error_number) const;
  std::string WhyNotRecorded() const;

 private:
  std::string FindFile() const;

  std::vector<std::string> command_;
  std::vector<std::pair<std::string, std::string>> variables_;
  Descriptor library_;
};

inline constexpr std::string_view kLibraryName = "libmemprofd-record.so";

// Whether it has the runtime, or code that needs it.
bool IsInstrumented(const ElfFile& file);

}  // namespace memprofd::record
