#include "server/catalog/folder_walk.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <deque>
#include <filesystem>
#include <set>

#include "core/base/error.h"
#include "server/catalog/source.h"

namespace memprofd {
namespace {

// Symbols files, and files on their way to another name.
bool IsNeverDump(std::string_view file_name) {
  constexpr std::array kEndings = {".json", ".tmp", ".part", ".partial", "~"};
  return std::ranges::any_of(kEndings, [&](const char* ending) { return file_name.ends_with(ending); });
}

// The runtime adds the process id to `log_path`, and then `log_suffix`.
bool HasProcessId(const std::string& file_name) {
  static const RE2 pattern(R"(\.[0-9])");
  return RE2::PartialMatch(file_name, pattern);
}

class FolderWalker {
 public:
  FolderWalker(std::string directory, unsigned depth) : directory_(std::move(directory)) {
    List({"", depth});
    while (!real_.empty() || !linked_.empty()) {
      std::deque<Pending>& queue = real_.empty() ? linked_ : real_;
      const Pending folder = std::move(queue.front());
      queue.pop_front();
      try {
        List(folder);
      } catch (const Error& error) {
        // A lack of descriptors is transient, and is no reason to drop a folder's profiles.
        if (error.code() != ErrorCode::kSystem || access(walk_.folders.back().path.c_str(), R_OK) == 0) throw;
        if (walk_.problem.empty()) walk_.problem = error.what();
      }
    }
    std::ranges::sort(walk_.files);
  }

  FolderWalk Take() && { return std::move(walk_); }

 private:
  struct Pending {
    std::string prefix;  // Empty, or ends with a slash.
    unsigned depth_left;
  };

  void List(const Pending& folder) {
    const std::string path =
        folder.prefix.empty() ? directory_ : (std::filesystem::path(directory_) / folder.prefix).string();
    const std::optional<FileStamp> stamp = FileStamp::Of(path);
    if (stamp && !visited_.emplace(stamp->device, stamp->inode).second) return;
    walk_.folders.push_back({path, stamp});
    std::vector<std::filesystem::directory_entry> subfolders;
    std::error_code error;
    std::error_code ignored;
    for (std::filesystem::directory_iterator at(path, error); !error && at != end(at); at.increment(error)) {
      const std::string name = at->path().filename();
      if (name.starts_with('.')) continue;
      if (!at->is_directory(ignored)) {
        AddFile(folder.prefix, name);
      } else if (folder.depth_left == 0) {
        walk_.has_deeper_folders = true;
      } else {
        subfolders.push_back(*at);
        RequireAtMost(++folder_count_, FolderWalk::kMaxFolders,
                      "folders; move old ones away, or lower directory_depth");
      }
    }
    if (error) throw Error::System("list", path, error.value());
    std::ranges::sort(subfolders);
    for (const std::filesystem::directory_entry& entry : subfolders) {
      (entry.is_symlink(ignored) ? linked_ : real_)
          .push_back({folder.prefix + entry.path().filename().string() + "/", folder.depth_left - 1});
    }
  }

  void AddFile(const std::string& prefix, const std::string& name) {
    walk_.has_files = true;
    if (IsProfileFileName(name)) {
      RequireAtMost(++profile_count_, FolderWalk::kMaxProfiles, "profiles; move old ones away");
    } else if (IsNeverDump(name) || (HasProcessId(name) ? ++numbered_count_ > FolderWalk::kMaxProfiles
                                                        : ++other_count_ > FolderWalk::kMaxOtherFiles)) {
      return;
    }
    walk_.files.push_back(prefix + name);
  }

  void RequireAtMost(std::size_t count, std::size_t max, std::string_view what) const {
    if (count > max) Fail(ErrorCode::kTooLarge, "{} holds more than {} {}", directory_, max, what);
  }

  const std::string directory_;
  FolderWalk walk_;
  std::deque<Pending> real_;
  std::deque<Pending> linked_;
  std::set<std::pair<std::uint64_t, std::uint64_t>> visited_;
  std::size_t folder_count_ = 0;
  std::size_t profile_count_ = 0;
  std::size_t numbered_count_ = 0;
  std::size_t other_count_ = 0;
};

}  // namespace

FolderWalk FolderWalk::Of(const std::string& directory, unsigned depth) {
  return FolderWalker(directory, depth).Take();
}

}  // namespace memprofd
