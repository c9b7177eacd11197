#include "server/catalog/directory.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <unordered_set>
#include <utility>

#include "core/base/text.h"
#include "core/file/mapped_file.h"
#include "core/file/private_copy.h"
#include "core/file/read_intact.h"
#include "core/format/file_kind.h"
#include "core/format/indexed_reader.h"
#include "server/catalog/source.h"

namespace memprofd {
namespace {

// Each update looks at the stamps of this many of the newest files and folders, and of as many others.
constexpr std::size_t kSweptFiles = 128;
// Some file systems keep times in steps of up to 2 s, so a change soon after another may leave the stamp as it is.
constexpr std::chrono::seconds kCoarsestTime{2};
// A large directory that keeps changing is listed for a tenth of the time at most.
constexpr int kWaitPerListingCost = 10;

// The runtime's `log_path` may be any name, and its log may come before the dump.
bool StartsAsDump(const std::string& path) {
  constexpr std::size_t kStartBytes = 64 << 10;
  const std::string start = ReadFileStart(path, kStartBytes).value_or("");
  try {
    return Identify(IsGzipped(start) ? UnpackStart(start, 1) : start) == FileKind::kRaw;
  } catch (const Error&) {
    return false;
  }
}

std::string WhyEmpty(const std::string& path, const FolderWalk& walk) {
  if (!walk.has_files && !walk.has_deeper_folders) return "";
  return fmt::format("{} holds no profile: none of its files is a raw dump or ends in .memprofdata or .profdata{}",
                     path, walk.has_deeper_folders ? "; to serve its subfolders, raise --directory-depth" : "");
}

ProbeResult ProbeBytes(std::string_view bytes) {
  const bool is_gzipped = IsGzipped(bytes);
  const FileKind kind = is_gzipped ? Identify(UnpackStart(bytes)) : Identify(bytes);
  if (kind == FileKind::kRaw) return ProbeResult::kRaw;
  if (is_gzipped) return kind == FileKind::kIndexed ? ProbeResult::kGzipped : ProbeResult::kNoProfile;
  const IndexedReader headers(bytes);
  return ProbeResult::kProfile;
}

struct Changes {
  bool in_profiles = false;
  bool in_order = false;

  void Restamp(ListedFile& file) {
    const FileStamp now = FileStamp::Of(file.path).value_or(FileStamp());
    if (now == file.stamp) return;
    const bool was_profile = file.is_profile();
    in_order |= was_profile && now.modified_ns != file.stamp.modified_ns;
    file.stamp = now;
    file.is_recognized = file.is_recognized || (now.is_regular && StartsAsDump(file.path));
    in_profiles |= file.is_profile() != was_profile;
    file.probed = ProbeResult::kUnknown;
  }
};

}  // namespace

ProbeResult ProbeFile(const std::string& path, std::chrono::milliseconds timeout) {
  try {
    const MappedFile file(path, {.timeout = timeout, .as_stored = true});
    if (!file.HasWriter()) return ReadIntact(file, [&] { return ProbeBytes(file.bytes()); });
  } catch (const Error& error) {
    if (!error.is_transient() || access(path.c_str(), R_OK) != 0) return ProbeResult::kNoProfile;
  }
  return ProbeResult::kUnknown;
}

bool MayOpen(ProbeResult probed, const Source& source) {
  return probed != ProbeResult::kNoProfile && (probed != ProbeResult::kRaw || !source.binaries.empty());
}

ProbeResult ListedFile::Probe(std::chrono::milliseconds timeout) {
  if (probed == ProbeResult::kUnknown) probed = ProbeFile(path, timeout);
  return probed;
}

Directory::Directory(std::string path, unsigned depth) : path_(std::move(path)), depth_(depth) { List(); }

bool Directory::Update(bool force) {
  if (!force && (std::chrono::steady_clock::now() < next_listing_ || IsAsListed())) return Sweep();
  folders_.clear();
  try {
    return List();
  } catch (const Error& error) {
    Warn(error.what());
    const bool is_there = FileStamp::Of(path_).has_value();
    next_listing_ = std::chrono::steady_clock::now() + (is_there ? kCoarsestTime : std::chrono::seconds(0));
    // Being out of descriptors for a moment is no reason to drop every profile.
    if (is_there) return false;
    newest_first_.clear();
    return !std::exchange(files_, {}).empty();
  }
}

bool Directory::IsAsListed() {
  const auto is_as_listed = [](const FolderWalk::Folder& folder) { return FileStamp::Of(folder.path) == folder.stamp; };
  for (std::size_t i = 0; i < std::min(kSweptFiles, folders_.size()); ++i) {
    if (!is_as_listed(folders_[i])) return false;
    if (folders_.size() > kSweptFiles && !is_as_listed(folders_[next_folder_++ % folders_.size()])) return false;
  }
  return !folders_.empty();
}

void Directory::Warn(const std::string& problem) {
  if (std::exchange(logged_problem_, problem) != problem && !problem.empty()) spdlog::warn("{}", problem);
}

bool Directory::List() {
  const auto start = std::chrono::steady_clock::now();
  FolderWalk walk = FolderWalk::Of(path_, depth_);

  Changes changes{.in_profiles = !std::ranges::equal(walk.files, files_, {}, {}, &ListedFile::file_name)};
  if (changes.in_profiles) {
    std::vector<ListedFile> old = std::exchange(files_, {});
    auto known = old.begin();
    for (const std::string& file_name : walk.files) {
      while (known != old.end() && known->file_name < file_name) ++known;
      const bool is_known = known != old.end() && known->file_name == file_name;
      files_.push_back(is_known ? std::move(*known++)
                                : ListedFile{.file_name = file_name,
                                             .path = std::filesystem::path(path_) / file_name,
                                             .is_recognized = IsProfileFileName(FileNameOf(file_name))});
    }
  }
  for (ListedFile& file : files_) changes.Restamp(file);
  if (changes.in_profiles || changes.in_order) NameAndSort();
  Warn(walk.problem.empty() && newest_first_.empty() ? WhyEmpty(path_, walk) : walk.problem);

  const auto is_settled = [&](const FolderWalk::Folder& folder) {
    return folder.stamp &&
           IsOlderThan(folder.stamp->changed_ns, kCoarsestTime + (std::chrono::steady_clock::now() - start));
  };
  if (std::ranges::all_of(walk.folders, is_settled)) folders_ = std::move(walk.folders);
  std::ranges::sort(folders_ | std::views::drop(1), std::greater(),
                    [](const FolderWalk::Folder& folder) { return folder.stamp->modified_ns; });
  next_listing_ = start + kWaitPerListingCost * (std::chrono::steady_clock::now() - start);
  return changes.in_profiles;
}

bool Directory::Sweep() {
  Changes changes;
  for (std::size_t i = 0; i < std::min(kSweptFiles, files_.size()); ++i) {
    if (i < newest_first_.size()) changes.Restamp(*newest_first_[i]);
    changes.Restamp(files_[next_swept_++ % files_.size()]);
  }
  if (changes.in_profiles) {
    NameAndSort();
  } else if (changes.in_order) {
    SortByTime();
  }
  return changes.in_profiles;
}

void Directory::NameAndSort() {
  std::unordered_set<std::string> taken;
  newest_first_.clear();
  for (ListedFile& file : files_) {
    file.name.clear();
    if (!file.is_profile()) continue;
    // Of app.memprofdata and app.memprofraw, the first is "app" and the second keeps its extension.
    file.name =
        WithStrayBytesEscaped(file.file_name.substr(0, file.file_name.rfind('/') + 1) + ProfileName(file.file_name));
    if (!taken.insert(file.name).second) file.name = WithStrayBytesEscaped(file.file_name);
    newest_first_.push_back(&file);
  }
  SortByTime();
}

void Directory::SortByTime() {
  // Of two with one time, the later name comes first.
  std::ranges::sort(newest_first_, [](const ListedFile* a, const ListedFile* b) {
    return a->stamp.modified_ns != b->stamp.modified_ns ? a->stamp.modified_ns > b->stamp.modified_ns : a > b;
  });
}

}  // namespace memprofd
