#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/progress.h"
#include "core/import/fork_finder.h"
#include "core/import/raw_import.h"
#include "core/model/alloc_type.h"
#include "core/write/draft.h"

namespace memprofd {

struct MergePlan {
  std::optional<int> version;    // By default 3, or 4 for callee GUIDs or a data-access section.
  std::optional<Schema> schema;  // At most these fields. Those that an input lacks are never made up.
  std::vector<std::string> binaries;
  BinaryOptions binary_options;
  std::optional<Thresholds> for_compiler;  // See RewriteForCompiler.
};

struct MergedProfile {
  std::string bytes;
  int version = 0;
  std::size_t records = 0;
  std::vector<std::string> warnings;  // What the bytes do not hold. One line each.
};

// Makes one indexed profile of raw and indexed ones. A single input keeps every entry, in order. Several keep every
// observation and the union of their call sites.
class Merger {
 public:
  Merger(MergePlan plan, Progress progress);
  Merger(const Merger&) = delete;
  Merger& operator=(const Merger&) = delete;

  // Copies what it needs of one file, and returns the warnings about it. After a failure the merger is of no use.
  // If the output is to replace the file, `Finish` throws kBadRequest unless it holds all that the file does, but for
  // the fields that the plan's schema leaves out.
  std::vector<std::string> Add(std::string_view file, bool is_replaced = false);

  MergedProfile Finish() &&;

 private:
  // What an input holds that an output may lack.
  struct Contents {
    std::vector<Field> fields;  // None without allocation entries.
    bool has_callees = false;
    bool has_data_access = false;
    bool is_recorded = false;
    std::string_view never_kept;  // Names a part that no output holds, if it has one.
    bool is_for_compiler = false;
  };

  Contents AddIndexed(std::string_view file, std::vector<std::string>& warnings);
  Contents AddRaw(std::string_view file, std::vector<std::string>& warnings);

  void NoteRecording(bool is_recorded);
  void SettleFields(int version, std::vector<std::string>& warnings);
  void RequireNothingLost(int version) const;

  MergePlan plan_;
  Progress progress_;
  Draft draft_;
  std::optional<RawImporter> raw_importer_;  // From the first raw input on.
  ForkFinder forks_;
  std::size_t input_count_ = 0;
  bool has_recorded_input_ = false;
  std::vector<Field> input_fields_;  // Those that the entries of any input have.
  Contents replaced_;                // Of the input that the output replaces, if any.
  bool has_measured_input_ = false;
  bool has_compiler_input_ = false;
};

}  // namespace memprofd
