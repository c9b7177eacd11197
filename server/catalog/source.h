#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "core/file/file_stamp.h"

namespace memprofd {

struct Assignment {
  std::string name;  // Empty without one.
  std::string path;
};

// A file that really has '=' in its name is a path.
Assignment SplitAssignment(const std::string& argument);

// The files behind one profile name.
struct Source {
  std::string name;
  std::string path;
  std::vector<std::string> binaries;
  std::vector<std::string> symbols_files;

  // NAME.symbols.json beside the profile. It is used when no binary and no symbols file is given.
  std::string SidecarPath() const;
  bool uses_sidecar() const { return binaries.empty() && symbols_files.empty(); }

  // The present state of the profile, first, and of every file that its names may come from.
  using Stamps = std::vector<std::optional<FileStamp>>;
  Stamps TakeStamps() const;
};

// One profile argument.
struct Location {
  std::string name;  // For a directory, what goes before the names of its files.
  std::string path;
  bool is_directory = false;
};

// Throws kBadRequest when two have one name, or a binary or symbols file is for a name that cannot exist.
std::vector<Location> ParseLocations(const Settings& settings);

// Adds the binaries and symbols files that the settings give this name.
Source MakeSource(std::string name, std::string path, const Settings& settings);

// The file name less ".gz" and less ".memprofdata", ".profdata" or ".memprofraw".
std::string ProfileName(std::string_view path);

struct ListedFile {
  std::string name;  // As a profile, unique in the directory.
  std::string path;
  std::int64_t modified_ns = 0;
};

// The profiles directly in a directory, known by their names alone. Hidden files are left out.
std::vector<ListedFile> ListProfiles(const std::string& directory);

}  // namespace memprofd
