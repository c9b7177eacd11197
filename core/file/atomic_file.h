#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace memprofd {

struct FileContent {
  std::string path;
  std::string_view bytes;
};

// As below, for files that belong together: none is replaced before all are written.
void WriteFilesAtomically(std::initializer_list<FileContent> files);

// Writes a temporary file beside `path`, syncs it and renames it over `path`, so readers see the old bytes or the
// new ones. An error, a full disk, SIGINT, SIGTERM or SIGHUP leaves the old file intact and nothing else behind.
// A replaced file keeps its permissions, a symbolic link is followed, and a pipe or device is simply written to.
// The signals are held back for the calling thread only, so call it when no other thread would take them.
inline void WriteFileAtomically(const std::string& path, std::string_view bytes) {
  WriteFilesAtomically({{path, bytes}});
}

}  // namespace memprofd
