#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/file/file_stamp.h"
#include "server/catalog/folder_walk.h"

namespace memprofd {

class Slot;
struct Source;

// What a file's first bytes say about it.
enum class ProbeResult {
  kUnknown,  // Not probed yet, or it is being written.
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
  bool is_recognized = false;  // As a profile: by its name, or because it once started like a raw dump.
  ProbeResult probed = ProbeResult::kUnknown;
  std::shared_ptr<Slot> slot;  // The catalog's.

  bool is_profile() const { return is_recognized && stamp.is_regular; }
  // Probes once for each state of the file.
  ProbeResult Probe(std::chrono::milliseconds timeout);
};

// The profiles in a directory and its subfolders. Polling an unchanged one costs the same at any size: each update
// checks the stamps of a fixed number of folders and files, in rotation, and lists the directory again only if a
// folder's changed.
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
  // The directory itself, and then its subfolders, newest first. Empty while the listing may be out of date.
  std::vector<FolderWalk::Folder> folders_;
  std::size_t next_folder_ = 0;
  std::chrono::steady_clock::time_point next_listing_;
  std::string logged_problem_;
  std::vector<ListedFile> files_;
  std::vector<ListedFile*> newest_first_;
  std::size_t next_swept_ = 0;
};

}  // namespace memprofd
