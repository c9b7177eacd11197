#pragma once

#include <cstddef>
#include <string_view>

#include "core/base/error.h"

namespace memprofd {

// An indexed MemProf profile, and the files that people bring in its place.
enum class FileKind {
  kIndexed,
  kRaw,
  kGzip,
  kOtherArchive,
  kEmpty,
  kIndexedPgo,
  kRawPgo,
  kYaml,
  kRuntimeText,
  kRuntimeLog,
  kLfsPointer,
  kElf,
  kJson,
  kUnknown,
};

// How many of the first bytes are text. The runtime writes its log to the file of its dumps; no dump starts as text.
std::size_t LogTextLength(std::string_view bytes);

// Judges by the first bytes, or the first after log text, and never by the name.
FileKind Identify(std::string_view file);

// Says what a file that is not kIndexed is, and how to get a profile instead.
Error Refusal(FileKind kind);
// Throws that, unless these are the first bytes of an indexed profile or a raw dump.
void RequireProfileStart(std::string_view start);

}  // namespace memprofd
