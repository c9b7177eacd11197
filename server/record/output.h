#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/file/file_stamp.h"

namespace memprofd::record {

// The bytes of a profile and of its symbols file.
struct RecordedFiles {
  std::string profile;
  std::string symbols;
};

// Where a recording goes.
class Output {
 public:
  // `name` is a path with or without ".memprofdata", or a folder, in which the profile is named after `program`.
  // Throws if that place cannot be written to, which is better known before a run of hours than after it.
  Output(const std::string& name, std::string_view program);

  const std::string& path() const { return path_; }

  // A profile that was there before the recording gets the ending ".old".
  void Write(const RecordedFiles& files) const;
  // Also as NAME-0001, or with the first number after those that are taken. Gives that path.
  std::string WriteNumbered(const RecordedFiles& files) const;

 private:
  std::string path_;
  std::optional<FileStamp> earlier_;
};

// For when the output cannot be written: a new private folder under TMPDIR.
std::string KeepInFolder(const RecordedFiles& files);
RecordedFiles ReadKeptFolder(const std::string& folder);
void RemoveKeptFolder(const std::string& folder);

}  // namespace memprofd::record
