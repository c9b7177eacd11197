#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core/file/descriptor.h"
#include "core/file/file_stamp.h"
#include "core/import/capture.h"

namespace memprofd::record {

// The programs and libraries of a recording. Each is opened while its process waits, since a build may replace or
// delete it before the recording ends.
class ModuleFiles {
 public:
  struct Loaded {
    std::string path;  // As the process sees it.
    std::string build_id;
    pid_t process;  // 0 if its id is unknown.
    bool is_program;
    bool is_recorder;
  };

  // Gives the module's index. A file is one module, however many processes load it.
  std::uint32_t Add(const Loaded& loaded);
  std::vector<CapturedModule> Modules() const;

 private:
  struct File {
    CapturedModule module;
    Descriptor descriptor = Descriptor();  // Of the file or of a copy. Closed if it could not be read.
    FileStamp stamp;
    bool is_copy = false;
  };

  Descriptor CopyOf(const File& file);

  std::vector<File> files_;
  // By path and build id, and with a file also by its inode, size and time of change.
  std::map<std::tuple<std::string, std::string, std::uint64_t, std::uint64_t, std::int64_t>, std::uint32_t> known_;
  std::uint64_t copied_bytes_ = 0;
};

}  // namespace memprofd::record
