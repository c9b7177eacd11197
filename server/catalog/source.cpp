#include "server/catalog/source.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "config/values.h"
#include "core/base/error.h"
#include "core/base/text.h"

namespace memprofd {
namespace {

namespace fs = std::filesystem;
using config::SplitAssignment;

constexpr std::array<std::string_view, 3> kProfileExtensions = {".memprofdata", ".profdata", ".memprofraw"};
constexpr std::string_view kRuntimeDumpPrefix = "memprof.profraw";

std::vector<std::string> PathsFor(const std::string& name, const std::vector<std::string>& arguments) {
  std::vector<std::string> paths;
  for (const std::string& argument : arguments) {
    config::Assignment assignment = SplitAssignment(argument);
    if (assignment.name.empty() || assignment.name == name) paths.push_back(std::move(assignment.path));
  }
  return paths;
}

std::string_view WithoutGz(std::string_view file_name) {
  return file_name.ends_with(".gz") ? file_name.substr(0, file_name.size() - 3) : file_name;
}

}  // namespace

std::string Source::SidecarPath() const {
  // `record` keeps both files of an earlier recording under this ending.
  if (path.ends_with(".memprofdata.old"))
    return Source{.path = fs::path(path).replace_extension()}.SidecarPath() + ".old";
  return fs::path(path).replace_filename(ProfileName(path) + ".symbols.json");
}

std::vector<std::string> Source::Paths() const {
  std::vector<std::string> paths = {path};
  for (const auto* files : {&optimized, &compiler_reports, &binaries, &symbols_files}) {
    paths.insert(paths.end(), files->begin(), files->end());
  }
  if (symbols_files.empty()) paths.push_back(SidecarPath());
  return paths;
}

Source::Stamps Source::TakeStamps() const {
  Stamps stamps;
  for (const std::string& file : Paths()) stamps[file] = FileStamp::Of(file);
  return stamps;
}

std::vector<FileVersion> VersionsOf(const Source::Stamps& stamps) {
  std::vector<FileVersion> versions;
  for (const auto& [path, stamp] : stamps) versions.emplace_back(path, stamp);
  return versions;
}

bool AllMatch(const std::vector<FileVersion>& versions, const Source::Stamps& stamps) {
  return std::ranges::equal(versions, stamps, &FileVersion::Matches, {}, &Source::Stamps::value_type::second);
}

std::string ProfileName(std::string_view path) {
  const std::string file_name = fs::path(path).filename();
  const std::string_view name = WithoutGz(file_name);
  for (const std::string_view extension : kProfileExtensions) {
    if (name.size() > extension.size() && name.ends_with(extension)) {
      return std::string(name.substr(0, name.size() - extension.size()));
    }
  }
  return std::string(name);
}

std::vector<std::string> CompanionArguments(const Settings& settings) {
  std::vector<std::string> arguments;
  for (const auto* some : {&settings.binaries, &settings.symbols, &settings.optimized, &settings.compiler_reports}) {
    arguments.insert(arguments.end(), some->begin(), some->end());
  }
  return arguments;
}

std::vector<Location> ParseLocations(const Settings& settings) {
  std::vector<Location> locations;
  std::set<std::string> names;
  for (const std::string& argument : settings.profiles) {
    auto [name, path] = SplitAssignment(argument);
    if (path.empty()) Fail(ErrorCode::kBadRequest, "'{}' names no file; write PROFILE, DIR or NAME=PATH", argument);
    if (FileStamp::Of(path).value_or(FileStamp()).is_directory) {
      locations.push_back({name.empty() ? "" : name + "/", path, true});
      continue;
    }
    if (name.empty()) name = WithStrayBytesEscaped(ProfileName(path));
    if (name.empty()) name = WithStrayBytesEscaped(path);  // As for a missing folder/. No name means the default.
    if (!names.insert(name).second) {
      Fail(ErrorCode::kBadRequest, "two profiles are named '{}'; tell them apart with NAME=PATH, as in other={}", name,
           path);
    }
    locations.push_back({name, path});
  }
  if (std::ranges::any_of(locations, &Location::is_directory)) return locations;
  for (const std::string& argument : CompanionArguments(settings)) {
    const std::string name = SplitAssignment(argument).name;
    if (!name.empty() && !names.contains(name)) {
      Fail(ErrorCode::kBadRequest, "'{}' is for a profile named '{}', but there is none; check the NAME= part",
           argument, name);
    }
  }
  return locations;
}

Source MakeSource(std::string name, std::string path, const Settings& settings) {
  Source source{std::move(name), std::move(path)};
  source.binaries = PathsFor(source.name, settings.binaries);
  source.symbols_files = PathsFor(source.name, settings.symbols);
  source.optimized = PathsFor(source.name, settings.optimized);
  source.compiler_reports = PathsFor(source.name, settings.compiler_reports);
  return source;
}

bool IsProfileFileName(std::string_view file_name) {
  if (file_name.ends_with(".json")) return false;
  return file_name.starts_with(kRuntimeDumpPrefix) || ProfileName(file_name) != WithoutGz(file_name);
}

}  // namespace memprofd
