#pragma once

#include <string>
#include <string_view>

namespace memprofd {

// Writes a temporary file beside `path`, syncs it and renames it over `path`, so readers see the old bytes or the
// new ones. An error, a full disk, SIGINT, SIGTERM or SIGHUP leaves the old file intact and nothing else behind.
// A replaced file keeps its permissions, a symbolic link is followed, and a pipe or device is simply written to.
// The signals are held back for the calling thread only, so call it when no other thread would take them.
void WriteFileAtomically(const std::string& path, std::string_view bytes);

}  // namespace memprofd
