#pragma once

#include <string>
#include <vector>

#include "server/record/recording_folder.h"

namespace memprofd::record {

struct Snapshots {
  // Raw files, one for each raw version, in which every allocation counts once.
  std::vector<std::string> raw_files;
  // The programs and libraries that ran and have frames to give.
  std::vector<std::string> binaries;
  std::vector<std::string> warnings;  // One line each.
};

// Reads the latest snapshot of each process. They may go on meanwhile.
Snapshots ReadSnapshots(const RecordingFolder& folder);

// What went wrong in the processes themselves, one line for each cause.
std::vector<std::string> SnapshotTroubles(const RecordingFolder& folder);

// The lines that the runtime wrote to its log, such as its reason to end the program.
std::vector<std::string> RuntimeMessages(const RecordingFolder& folder);

}  // namespace memprofd::record
