#include "server/catalog/directory.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <filesystem>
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

constexpr std::size_t kMaxListedFiles = 100'000;
// Each update looks at the stamps of this many of the newest files, and of as many others.
constexpr std::size_t kSweptFiles = 128;
// Some file systems keep times in steps of up to 2 s, so a change soon after another may leave the stamp as it is.
constexpr std::chrono::seconds kCoarsestTime{2};
// A large directory that keeps changing is listed for a tenth of the time at most.
constexpr int kRestPerListing = 10;

std::vector<std::string> ProfileFileNames(const std::string& directory) {
  std::vector<std::string> file_names;
  std::error_code error;
  for (std::filesystem::directory_iterator at(directory, error); !error && at != end(at); at.increment(error)) {
    if (std::string file_name = at->path().filename(); IsProfileFileName(file_name)) {
      file_names.push_back(std::move(file_name));
    }
    if (file_names.size() > kMaxListedFiles) {
      Fail(ErrorCode::kTooLarge, "{} holds more than {} profiles; move old ones away", directory, kMaxListedFiles);
    }
  }
  if (error) throw Error::System("list", directory, error.value());
  std::ranges::sort(file_names);
  return file_names;
}

Outlook OutlookOf(std::string_view bytes) {
  const bool is_gzipped = IsGzipped(bytes);
  const FileKind kind = is_gzipped ? Identify(UnpackStart(bytes)) : Identify(bytes);
  if (kind == FileKind::kRaw) return Outlook::kRaw;
  if (is_gzipped) return kind == FileKind::kIndexed ? Outlook::kGzipped : Outlook::kNoProfile;
  const IndexedReader headers(bytes);
  return Outlook::kProfile;
}

struct Changes {
  bool in_profiles = false;
  bool in_order = false;

  void Restamp(ListedFile& file) {
    const FileStamp now = FileStamp::Of(file.path).value_or(FileStamp());
    if (now == file.stamp) return;
    in_profiles |= now.is_regular != file.stamp.is_regular;
    in_order |= now.modified_ns != file.stamp.modified_ns;
    file.stamp = now;
    file.outlook = Outlook::kUnknown;
  }
};

}  // namespace

Outlook LookAt(const std::string& path, std::chrono::milliseconds patience) {
  try {
    const MappedFile file(path, {.patience = patience, .as_stored = true});
    if (!file.HasWriter()) return ReadIntact(file, [&] { return OutlookOf(file.bytes()); });
  } catch (const Error& error) {
    if (!error.may_pass() || access(path.c_str(), R_OK) != 0) return Outlook::kNoProfile;
  }
  return Outlook::kUnknown;
}

Outlook ListedFile::Look(std::chrono::milliseconds patience) {
  if (outlook == Outlook::kUnknown) outlook = LookAt(path, patience);
  return outlook;
}

Directory::Directory(std::string path) : path_(std::move(path)) { List(); }

bool Directory::Update(bool force) {
  const std::optional<FileStamp> now = FileStamp::Of(path_);
  if (!force && ((now && now == listed_) || std::chrono::steady_clock::now() < next_listing_)) return Sweep();
  try {
    const bool has_changed = List();
    logged_problem_.clear();
    return has_changed;
  } catch (const Error& error) {
    if (std::exchange(logged_problem_, error.what()) != error.what()) spdlog::warn("{}", error.what());
    next_listing_ = std::chrono::steady_clock::now() + (now ? kCoarsestTime : std::chrono::seconds(0));
    // Being out of descriptors for a moment is no reason to drop every profile.
    if (now) return false;
    listed_.reset();
    newest_first_.clear();
    return !std::exchange(files_, {}).empty();
  }
}

bool Directory::List() {
  const auto start = std::chrono::steady_clock::now();
  std::optional<FileStamp> stamp = FileStamp::Of(path_);
  if (stamp && !HasRested(stamp->changed_ns, kCoarsestTime)) stamp.reset();
  std::vector<std::string> file_names = ProfileFileNames(path_);

  Changes changes{.in_profiles = !std::ranges::equal(file_names, files_, {}, {}, &ListedFile::file_name)};
  if (changes.in_profiles) {
    std::vector<ListedFile> old = std::exchange(files_, {});
    auto known = old.begin();
    for (const std::string& file_name : file_names) {
      while (known != old.end() && known->file_name < file_name) ++known;
      const bool is_known = known != old.end() && known->file_name == file_name;
      files_.push_back(is_known ? std::move(*known++)
                                : ListedFile{file_name, std::filesystem::path(path_) / file_name});
    }
  }
  for (ListedFile& file : files_) changes.Restamp(file);
  if (changes.in_profiles || changes.in_order) NameAndSort();
  listed_ = stamp;
  next_listing_ = start + kRestPerListing * (std::chrono::steady_clock::now() - start);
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
    if (!file.stamp.is_regular) continue;
    // Of app.memprofdata and app.memprofraw, the first is "app" and the second keeps its extension.
    file.name = WithStrayBytesEscaped(ProfileName(file.file_name));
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
