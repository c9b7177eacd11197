#include "server/record/module_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include <filesystem>

#include "core/binary/elf_file.h"

namespace memprofd::record {
namespace {

// An open file outlasts being deleted or replaced, but not `cp` over it. So small ones, such as plug-ins, are copied.
constexpr std::uint64_t kMaxCopiedFileBytes = 32 << 20;
constexpr std::uint64_t kMaxCopiedBytes = 512 << 20;

// Where the file may be, also for a process with another root, and for one that has deleted it.
std::vector<std::string> PlacesOf(const ModuleFiles::Loaded& loaded) {
  constexpr std::string_view kSelf = "/proc/self/";
  if (!loaded.path.starts_with('/')) return {};
  if (loaded.process == 0) return {loaded.path};
  const std::string process = fmt::format("/proc/{}/", loaded.process);
  if (loaded.path.starts_with(kSelf)) return {process + loaded.path.substr(kSelf.size())};
  std::vector<std::string> places = {process + "root" + loaded.path, loaded.path};
  if (loaded.is_program) places.push_back(process + "exe");
  return places;
}

// The recorder sends at most the start of a long one.
bool HasBuildId(const Descriptor& file, std::string_view start) {
  try {
    return ElfFile(file.ProcPath()).build_id().starts_with(start);
  } catch (const Error&) {
    return false;
  }
}

bool HasSameBytes(const FileStamp& a, const FileStamp& b) {
  return a.inode == b.inode && a.size == b.size && a.modified_ns == b.modified_ns;
}

}  // namespace

std::uint32_t ModuleFiles::Add(const Loaded& loaded) {
  File file{{.path = loaded.path, .is_program = loaded.is_program, .is_recorder = loaded.is_recorder}};
  const auto key = [&](const FileStamp& stamp) {
    return std::tuple(loaded.path, loaded.build_id, stamp.inode, stamp.size, stamp.modified_ns);
  };
  for (const std::string& place : loaded.is_recorder ? std::vector<std::string>() : PlacesOf(loaded)) {
    const std::optional<FileStamp> stamp = FileStamp::Of(place);
    if (!stamp || !stamp->is_regular) continue;
    if (const auto known = known_.find(key(*stamp)); known != known_.end()) return known->second;
    Descriptor opened(open(place.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!HasBuildId(opened, loaded.build_id)) continue;
    file.descriptor = std::move(opened);
    file.stamp = *stamp;
    break;
  }
  const auto [known, is_new] = known_.try_emplace(key(file.stamp), files_.size());
  if (!is_new) return known->second;
  // With its folder's links resolved, /lib is a system folder like /usr/lib.
  std::error_code failed;
  const std::filesystem::path path = loaded.path;
  if (const auto folder = canonical(path.parent_path(), failed); !failed && !loaded.path.starts_with("/proc/")) {
    file.module.path = folder / path.filename();
  }
  if (Descriptor copy = CopyOf(file); copy.is_open()) file.descriptor = std::move(copy), file.is_copy = true;
  files_.push_back(std::move(file));
  return known->second;
}

Descriptor ModuleFiles::CopyOf(const File& file) {
  const std::uint64_t size = file.stamp.size;
  // A package manager replaces its files, and never writes over them.
  if (!file.descriptor.is_open() || file.module.path.starts_with("/usr/") || size > kMaxCopiedFileBytes ||
      copied_bytes_ + size > kMaxCopiedBytes) {
    return Descriptor();
  }
  Descriptor copy(memfd_create("memprofd-module", MFD_CLOEXEC));
  off_t offset = 0;
  if (sendfile(copy.get(), file.descriptor.get(), &offset, size) != static_cast<ssize_t>(size)) return Descriptor();
  copied_bytes_ += size;
  return copy;
}

std::vector<CapturedModule> ModuleFiles::Modules() const {
  std::vector<CapturedModule> modules;
  for (const File& file : files_) {
    CapturedModule& module = modules.emplace_back(file.module);
    if (!file.descriptor.is_open()) continue;
    // Debug files are looked for beside a binary, so its own path is better as long as that is true.
    if (HasSameBytes(FileStamp::Of(module.path).value_or(FileStamp()), file.stamp)) {
      module.readable_path = module.path;
    } else if (file.is_copy || HasSameBytes(FileStamp::Of(file.descriptor), file.stamp)) {
      module.readable_path = file.descriptor.ProcPath();
    }
  }
  return modules;
}

}  // namespace memprofd::record
