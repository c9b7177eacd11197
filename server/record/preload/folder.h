#pragma once

#include <cstdint>

#include "server/record/preload/board.h"
#include "server/record/preload/system.h"

// A recorded process's way to the folder that it shares with `memprofd record`.
namespace memprofd::record {

// Maps the board, and holds its lock until exec or exit. Null if the folder is gone or out of reach.
Board* JoinFolder(const char* path);
PathText RuntimeLogPath();

// For the process that dumps. Closes all other descriptors, and gives one of the folder or a negated errno.
long KeepOnlyFolder();

// Replaces the file of that slot and ending with a copy of /proc/self/maps, if there is one.
void SaveMaps(long folder, std::uint32_t slot, const char* ending);
void SaveFirstMaps(std::uint32_t slot);

}  // namespace memprofd::record
