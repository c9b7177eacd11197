#include "server/catalog/source.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>

#include "core/base/error.h"

namespace memprofd {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> kProfileExtensions = {".memprofdata", ".profdata", ".memprofraw"};
constexpr std::string_view kRuntimeDumpPrefix = "memprof.profraw";
constexpr std::size_t kMaxListedFiles = 100'000;

std::vector<std::string> PathsFor(const std::string& name, const std::vector<std::string>& arguments) {
  std::vector<std::string> paths;
  for (const std::string& argument : arguments) {
    Assignment assignment = SplitAssignment(argument);
    if (assignment.name.empty() || assignment.name == name) paths.push_back(std::move(assignment.path));
  }
  return paths;
}

std::string_view WithoutGz(std::string_view file_name) {
  return file_name.ends_with(".gz") ? file_name.substr(0, file_name.size() - 3) : file_name;
}

bool IsProfileFileName(std::string_view file_name) {
  if (file_name.starts_with('.') || file_name.ends_with(".json")) return false;
  return file_name.starts_with(kRuntimeDumpPrefix) || ProfileName(file_name) != WithoutGz(file_name);
}

}  // namespace

Assignment SplitAssignment(const std::string& argument) {
  const std::size_t equals = argument.find('=');
  if (equals == std::string::npos || equals == 0 || FileStamp::Of(argument)) return {"", argument};
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

std::string Source::SidecarPath() const { return fs::path(path).replace_filename(ProfileName(path) + ".symbols.json"); }

Source::Stamps Source::TakeStamps() const {
  Stamps stamps = {FileStamp::Of(path)};
  for (const std::string& binary : binaries) stamps.push_back(FileStamp::Of(binary));
  for (const std::string& file : symbols_files) stamps.push_back(FileStamp::Of(file));
  if (uses_sidecar()) stamps.push_back(FileStamp::Of(SidecarPath()));
  return stamps;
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
    if (name.empty()) name = ProfileName(path);
    if (!names.insert(name).second) {
      Fail(ErrorCode::kBadRequest, "two profiles are named '{}'; tell them apart with NAME=PATH, as in other={}", name,
           path);
    }
    locations.push_back({name, path});
  }
  if (std::ranges::any_of(locations, &Location::is_directory)) return locations;
  for (const auto* arguments : {&settings.binaries, &settings.symbols}) {
    for (const std::string& argument : *arguments) {
      const std::string name = SplitAssignment(argument).name;
      if (!name.empty() && !names.contains(name)) {
        Fail(ErrorCode::kBadRequest, "'{}' is for a profile named '{}', but there is none; check the NAME= part",
             argument, name);
      }
    }
  }
  return locations;
}

Source MakeSource(std::string name, std::string path, const Settings& settings) {
  Source source{std::move(name), std::move(path)};
  source.binaries = PathsFor(source.name, settings.binaries);
  source.symbols_files = PathsFor(source.name, settings.symbols);
  return source;
}

std::vector<ListedFile> ListProfiles(const std::string& directory) {
  std::set<std::string> file_names;
  std::error_code error;
  for (fs::directory_iterator at(directory, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    if (std::string file_name = at->path().filename(); IsProfileFileName(file_name)) {
      file_names.insert(std::move(file_name));
    }
    if (file_names.size() > kMaxListedFiles) {
      Fail(ErrorCode::kTooLarge, "{} holds more than {} profiles; move old ones away", directory, kMaxListedFiles);
    }
  }
  if (error) throw Error::System("list", directory, error.value());

  std::vector<ListedFile> files;
  std::set<std::string> taken;
  for (const std::string& file_name : file_names) {
    const std::string path = fs::path(directory) / file_name;
    const std::optional<FileStamp> stamp = FileStamp::Of(path);
    if (!stamp || !stamp->is_regular) continue;
    // Of app.memprofdata and app.memprofraw, the first is "app" and the second keeps its extension.
    const std::string name = ProfileName(file_name);
    files.push_back({taken.insert(name).second ? name : file_name, path, stamp->modified_ns});
  }
  return files;
}

}  // namespace memprofd
