#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"
#include "core/file/file_version.h"

namespace memprofd {

// The files behind one profile name.
struct Source {
  std::string name;
  std::string path;
  std::vector<std::string> binaries;
  std::vector<std::string> symbols_files;
  // Of a build with the profile.
  std::vector<std::string> optimized;
  std::vector<std::string> compiler_reports;
  std::string directory;  // The argument that it was found under. Empty if it was named itself.

  // NAME.symbols.json beside the profile. Unless a symbols file is given, it has the names that no binary has.
  std::string SidecarPath() const;
  bool uses_sidecar() const { return binaries.empty() && symbols_files.empty(); }

  // The profile, and every other file that its answers may come from.
  std::vector<std::string> Paths() const;
  // The present state of those files, by path. A missing file has `nullopt`.
  using Stamps = std::map<std::string, std::optional<FileStamp>>;
  Stamps TakeStamps() const;
};

std::vector<FileVersion> VersionsOf(const Source::Stamps& stamps);
// Whether the files with these stamps still hold the bytes of those versions.
bool AllMatch(const std::vector<FileVersion>& versions, const Source::Stamps& stamps);

// One profile argument.
struct Location {
  std::string name;  // For a directory, what goes before the names of its files.
  std::string path;
  bool is_directory = false;
};

// The arguments of all the settings that take [NAME=]FILE.
std::vector<std::string> CompanionArguments(const Settings& settings);

// Throws kBadRequest when two have one name, or one of those is for a name that cannot exist.
std::vector<Location> ParseLocations(const Settings& settings);

// Adds the other files that the settings give this name.
Source MakeSource(std::string name, std::string path, const Settings& settings);

// The file name less ".gz" and less ".memprofdata", ".profdata" or ".memprofraw".
std::string ProfileName(std::string_view path);

// Whether a directory's file is taken for a profile whatever it holds.
bool IsProfileFileName(std::string_view file_name);

}  // namespace memprofd
