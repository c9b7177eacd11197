#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/file/file_stamp.h"
#include "server/catalog/folder_walk.h"

namespace memprofd {

class Slot;
struct Source;

// What a quick look at a file says.
enum class ProbeResult {
  kUnknown,  // Nobody has looked, or it is being written.
  kNoProfile,
  kRaw,      // Only opening it tells whether it is whole, and whether its binary is there.
  kGzipped,  // It starts as an indexed profile does.
  kProfile,
};

// `timeout` is how long to wait for a writer.
ProbeResult ProbeFile(const std::string& path, std::chrono::milliseconds timeout);
// False if opening it is sure to fail.
bool MayOpen(ProbeResult probed, const Source& source);

struct ListedFile {
  std::string file_name;  // With its subfolders.
  std::string path;
  FileStamp stamp;             // Not regular for a link that leads nowhere.
  std::string name;            // As a profile. Empty if it is none.
  bool is_recognized = false;  // For a profile: by its name, or because it has started as a raw dump does.
  ProbeResult probed = ProbeResult::kUnknown;
  std::shared_ptr<Slot> slot;  // The catalog's.

  bool is_profile() const { return is_recognized && stamp.is_regular; }
  // Looks once for each state of the file.
  ProbeResult Probe(std::chrono::milliseconds timeout);
};

// The profiles in a directory and its subfolders. Following one that does not change costs the same at any size: it is
// listed again only when a folder's stamp moves, and folders and files take turns at having theirs looked at.
class Directory {
 public:
  // Throws if it cannot be listed.
  Directory(std::string path, unsigned depth);
  Directory(Directory&&) = default;

  // Returns whether the set of profiles has changed.
  bool Update(bool force);

  // By file name.
  std::vector<ListedFile>& files() { return files_; }
  // The profiles among them.
  const std::vector<ListedFile*>& newest_first() const { return newest_first_; }

 private:
  bool IsAsListed();
  bool List();
  void Warn(const std::string& problem);
  bool Sweep();
  void NameAndSort();
  void SortByTime();

  std::string path_;
  unsigned depth_;
  std::vector<FolderWalk::Folder>
      folders_;  // Its own, and then the newest first. None while the listing may be behind.
  std::size_t next_folder_ = 0;
  std::chrono::steady_clock::time_point next_listing_;
  std::string logged_problem_;
  std::vector<ListedFile> files_;
  std::vector<ListedFile*> newest_first_;
  std::size_t next_swept_ = 0;
};

}  // namespace memprofd
