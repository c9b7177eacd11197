#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "core/file/file_stamp.h"

namespace memprofd {

// The files behind one profile name.
struct Source {
  std::string name;
  std::string path;
  std::vector<std::string> binaries;
  std::vector<std::string> symbols_files;

  // NAME.symbols.json beside the profile. Unless a symbols file is given, it has the names that no binary has.
  std::string SidecarPath() const;
  bool uses_sidecar() const { return binaries.empty() && symbols_files.empty(); }

  // The profile, first, and every file that its names may come from.
  std::vector<std::string> Paths() const;
  // Their present state.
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

// Whether a directory's file is taken for a profile. Hidden files are not.
bool IsProfileFileName(std::string_view file_name);

}  // namespace memprofd
