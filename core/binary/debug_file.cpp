#include "core/binary/debug_file.h"

#include <elfutils/libdwelf.h>

#include <algorithm>
#include <filesystem>

namespace memprofd {
namespace {

using Places = std::vector<std::filesystem::path>;

enum class Part { kBinary, kDebugFile };

Places PlacesOfBuildId(std::string_view build_id, Part part, std::span<const std::string> debug_dirs) {
  Places places;
  if (build_id.empty()) return places;
  const std::string id = BuildIdText(build_id);
  const bool is_binary = part == Part::kBinary;
  for (const std::filesystem::path directory : debug_dirs) {
    places.push_back(directory / ".build-id" / id.substr(0, 2) / (id.substr(2) + (is_binary ? "" : ".debug")));
    places.push_back(directory / id / (is_binary ? "executable" : "debuginfo"));
  }
  return places;
}

template <typename Fits>
std::unique_ptr<ElfFile> FirstThatFits(const Places& places, Fits fits) {
  for (const std::filesystem::path& place : places) {
    std::unique_ptr<ElfFile> file = ElfFile::OpenIfThere(place);
    if (file && fits(*file)) return file;
  }
  return nullptr;
}

struct CommonLink {
  std::string_view name;
  std::string_view id;
};

// The name, and what follows it. In DWARF 5's section, a version and a flag come first and the id has a length.
CommonLink CommonLinkOf(const ElfFile& file) {
  const std::string_view standard = file.SectionBytes(".debug_sup");
  const bool is_standard = standard.size() > 3;
  const std::string_view link = is_standard ? standard.substr(3) : file.SectionBytes(".gnu_debugaltlink");
  const std::size_t end = link.find('\0');
  if (end == std::string_view::npos) return {};
  return {link.substr(0, end), link.substr(std::min(end + (is_standard ? 2 : 1), link.size()))};
}

}  // namespace

bool HasDwarf(const ElfFile& file) { return file.FindSection(".debug_info") != nullptr; }

std::unique_ptr<ElfFile> FindDebugFile(const ElfFile& binary, std::span<const std::string> debug_dirs) {
  Places places = PlacesOfBuildId(binary.build_id(), Part::kDebugFile, debug_dirs);
  GElf_Word crc = 0;
  if (const char* const link = dwelf_elf_gnu_debuglink(binary.get(), &crc)) {
    const std::filesystem::path home = binary.RealDirectory();
    places.insert(places.end(), {home / link, home / ".debug" / link});
    for (const std::filesystem::path directory : debug_dirs) {
      places.insert(places.end(), {directory / home.relative_path() / link, directory / link});
    }
  }
  return FirstThatFits(places, [&](const ElfFile& file) {
    return file.is_linked() && HasDwarf(file) &&
           (binary.build_id().empty() ? file.Crc32() == crc : file.build_id() == binary.build_id());
  });
}

std::unique_ptr<ElfFile> FindByBuildId(std::string_view build_id, std::span<const std::string> debug_dirs) {
  Places places = PlacesOfBuildId(build_id, Part::kBinary, debug_dirs);
  for (auto& place : PlacesOfBuildId(build_id, Part::kDebugFile, debug_dirs)) places.push_back(std::move(place));
  return FirstThatFits(places, [&](const ElfFile& file) {
    return file.is_linked() && file.build_id() == build_id && (HasDwarf(file) || FindDebugFile(file, debug_dirs));
  });
}

std::string CommonFileName(const ElfFile& file) { return std::string(CommonLinkOf(file).name); }

std::unique_ptr<ElfFile> FindCommonFile(const ElfFile& file, std::span<const std::string> debug_dirs) {
  const CommonLink link = CommonLinkOf(file);
  if (link.name.empty()) return nullptr;
  Places places = PlacesOfBuildId(link.id, Part::kDebugFile, debug_dirs);
  const std::filesystem::path name = link.name;
  places.insert(places.end(), {file.RealDirectory() / name, file.RealDirectory() / name.filename()});
  // A package that was unpacked elsewhere keeps its layout from .dwz on.
  const std::string_view tail = link.name.substr(std::min(link.name.find(".dwz/"), link.name.size()));
  for (const std::filesystem::path directory : debug_dirs) {
    places.insert(places.end(), {directory / tail, directory / ".dwz" / name.filename(), directory / name.filename()});
  }
  return FirstThatFits(places, [&](const ElfFile& common) {
    const CommonLink own = CommonLinkOf(common);
    return common.FindSection(".debug_sup") != nullptr ? own.name.empty() && own.id == link.id
                                                       : common.build_id() == link.id;
  });
}

}  // namespace memprofd
