#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/file/descriptor.h"

namespace memprofd::record {

// A file that goes into the user's program. It lies beside memprofd, or in ../lib/memprofd. Throws if it is missing.
std::filesystem::path FindRuntimeFile(std::string_view name);

// Whether the user has asked LLVM's runtime for a raw dump too.
bool WantsRuntimeDump();

// These take a path, or a name in PATH.
// Why the recorder cannot be loaded into a program, with the next step. Nothing if the file shows no reason.
std::optional<std::string> WhyNotRecordable(const std::string& name);
// Whether it is a script without "#!".
bool IsBareScript(const std::string& name);

// A command, and the environment under which it and all that it starts are recorded.
class Program {
 public:
  // Throws if it cannot be recorded.
  explicit Program(std::vector<std::string> command);

  const std::string& name() const { return command_.front(); }
  // Takes the value of recorder::kChannelVariable. Returns only if it fails, with errno.
  int Exec(const std::string& channel) const;
  // One line, with the next step.
  std::string WhyNotStarted(int error_number) const;

 private:
  std::vector<std::string> command_;
  std::string library_path_;
  Descriptor library_;
};

}  // namespace memprofd::record
