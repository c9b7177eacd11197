#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/file/file_stamp.h"

namespace memprofd {

// What a directory and its subfolders hold, by name alone. Hidden files and folders are left out.
struct FolderWalk {
  static constexpr std::size_t kMaxProfiles = 100'000;
  static constexpr std::size_t kMaxFolders = 10'000;
  // How many files without a process id in their name are considered as raw dumps.
  static constexpr std::size_t kMaxOtherFiles = 10'000;

  struct Folder {
    std::string path;
    std::optional<FileStamp> stamp;  // From before it was listed.
  };

  // Goes `depth` levels down. It enters a folder once, under its own name if it has one there, however many links
  // lead to it. Throws if the directory itself cannot be listed, or past a limit.
  static FolderWalk Of(const std::string& directory, unsigned depth);

  std::vector<std::string> files;  // Profiles, and what may be raw dumps. From the directory on, and sorted.
  std::vector<Folder> folders;     // The directory itself comes first.
  std::string problem;             // With the first subfolder that could not be listed.
  bool has_files = false;          // Of any kind.
  bool has_deeper_folders = false;
};

}  // namespace memprofd
