#pragma once

#include <string>
#include <vector>

#include "core/import/capture.h"
#include "core/import/capture_names.h"

namespace memprofd {

struct ImportedCapture {
  std::string profile;  // Indexed, with the recording section.
  SymbolTable symbols;
  std::vector<std::string> warnings;  // About names. One line each.
};

// Makes a profile of a recording. Each stack has one observation, or several where LLVM's counter would overflow.
ImportedCapture ImportCapture(Capture capture, const NamingOptions& options, const Progress& progress);

}  // namespace memprofd
