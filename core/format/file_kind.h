#pragma once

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
  kLfsPointer,
  kElf,
  kJson,
  kUnknown,
};

// Judges by the first bytes, never by the name.
FileKind Identify(std::string_view file);

// Says what a file that is not kIndexed is, and how to get a profile instead.
Error Refusal(FileKind kind);
// Throws that, unless these are the first bytes of an indexed profile or a raw dump.
void RequireProfileStart(std::string_view start);

}  // namespace memprofd
