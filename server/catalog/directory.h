#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/file/file_stamp.h"

namespace memprofd {

class Slot;

// What a quick look at a file says.
enum class Outlook {
  kUnknown,  // Nobody has looked, or it is being written.
  kNoProfile,
  kRaw,      // Only opening it tells whether it is whole, and whether its binary is there.
  kGzipped,  // It starts as an indexed profile does.
  kProfile,
};

// `patience` is how long to wait for a writer.
Outlook LookAt(const std::string& path, std::chrono::milliseconds patience);

struct ListedFile {
  std::string file_name;
  std::string path;
  FileStamp stamp;   // Not regular for a link that leads nowhere.
  std::string name;  // As a profile. Empty if it is not a regular file.
  Outlook outlook = Outlook::kUnknown;
  std::shared_ptr<Slot> slot;  // The catalog's.

  // Looks once for each state of the file.
  Outlook Look(std::chrono::milliseconds patience);
};

// The profiles directly in a directory, known by their names. Following one that does not change costs the same at any
// size: it is listed again only when its own stamp moves, and its files take turns at having theirs looked at.
class Directory {
 public:
  // Throws if it cannot be listed.
  explicit Directory(std::string path);
  Directory(Directory&&) = default;

  // Returns whether the set of profiles has changed.
  bool Update(bool force);

  // By file name.
  std::vector<ListedFile>& files() { return files_; }
  // The regular ones.
  const std::vector<ListedFile*>& newest_first() const { return newest_first_; }

 private:
  bool List();
  bool Sweep();
  void NameAndSort();
  void SortByTime();

  std::string path_;
  std::optional<FileStamp> listed_;  // Nothing while the listing may be behind.
  std::chrono::steady_clock::time_point next_listing_;
  std::string logged_problem_;
  std::vector<ListedFile> files_;
  std::vector<ListedFile*> newest_first_;
  std::size_t next_swept_ = 0;
};

}  // namespace memprofd
