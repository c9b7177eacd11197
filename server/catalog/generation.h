#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/lazy.h"
#include "core/base/progress.h"
#include "core/file/mapped_file.h"
#include "core/hints/build_outcome.h"
#include "core/import/raw_conversion.h"
#include "core/index/names.h"
#include "core/index/profile.h"
#include "server/catalog/name_loader.h"
#include "server/catalog/source.h"

namespace memprofd {

// A profile's totals without a filter and under the settings' thresholds, which outlast its closing.
struct KnownTotals {
  FileStamp stamp;
  MetricSet metrics;
  Totals totals;
};

// One state of a profile's files, opened. A request takes one generation and keeps it; a reload makes another.
// Safe from any thread.
class Generation {
 public:
  // Throws, naming the path, if the profile cannot be served. Bad symbols do not prevent that.
  // The settings have to outlive it. `stop` ends the opening alone, and the progress's own ends the loading of names.
  Generation(Source source, const Settings& settings, std::shared_ptr<NameLoader> loader, Progress progress,
             std::chrono::milliseconds timeout, const std::stop_token& stop);

  // Unique in this process. Every cache key has it.
  std::uint64_t id() const { return id_; }
  std::chrono::system_clock::time_point loaded() const { return loaded_; }
  const Source& source() const { return source_; }
  const std::string& name() const { return source_.name; }
  const Source::Stamps& stamps() const { return stamps_; }
  std::uint64_t names_epoch() const { return names_epoch_; }
  const FileStamp& stamp() const { return *stamps_.at(source_.path); }
  // The file's size and time, which replicas share.
  std::string revision() const;

  const Profile& profile() const { return *profile_; }
  // Null until the contexts are built, and for a profile whose counters are made up. Never waits.
  std::shared_ptr<const KnownTotals> known_totals() const;
  // Null unless the file is a raw dump.
  const RawSummary* raw() const { return raw_ ? &*raw_ : nullptr; }

  // What was read from the profile counts only if this holds afterwards.
  bool IsIntact() const { return file_ == nullptr || file_->IsIntact(); }
  void RequireIntact() const;
  // Whether files with these stamps hold the bytes that it was made from.
  bool IsMadeFrom(const Source::Stamps& stamps) const { return AllMatch(versions_, stamps); }
  // The same for the profile alone.
  bool HasSameProfile(const Source::Stamps& stamps) const;
  // Lets those two tell a `chmod` from a rewrite for certain; see FileVersion.
  void WatchFiles() const;

  bool has_symbol_files() const { return !source_.uses_sidecar() || raw_ || has_sidecar_; }
  // Whether `AwaitNames` returns at once.
  bool has_names_settled() const { return !has_symbol_files() || names_.Peek() != nullptr; }
  // Loads the names on first need. Null if there are none, or if they failed to load.
  const Names* AwaitNames(const std::stop_token& stop = {}) const;
  // What is wrong with the binaries or symbols files, as far as that is known yet.
  std::optional<Error> symbols_error() const;
  // Reads the optimised binaries and the compiler's reports on first need, and throws what is wrong with them.
  // That draws on work_memory, so hold none of it.
  const BuildOutcome& AwaitBuildOutcome(const std::stop_token& stop) const;

  std::uint64_t memory_bytes() const;

 private:
  struct LoadedNames {
    std::unique_ptr<const Names> names;
    std::optional<Error> error;
    std::uint64_t memory_bytes = 0;
    std::vector<std::shared_ptr<const BinarySymbols>> shared;  // Kept for the other profiles of these binaries.
  };

  void OpenProfileFile(std::chrono::milliseconds timeout, const std::stop_token& stop);
  void OpenSymbolFiles(std::chrono::milliseconds timeout);
  LoadedNames LoadNames() const;

  const std::uint64_t id_;
  const std::chrono::system_clock::time_point loaded_ = std::chrono::system_clock::now();
  const Source source_;
  const Settings& settings_;
  const std::shared_ptr<NameLoader> loader_;
  const Progress progress_;
  const std::uint64_t names_epoch_;
  Source::Stamps stamps_;
  const bool has_sidecar_;                  // Whether its names come from the sidecar alone.
  std::vector<FileVersion> versions_;       // One for each stamp.
  std::unique_ptr<const MappedFile> file_;  // Null for a raw dump, which is served from `converted_`.
  std::string converted_;
  std::optional<RawSummary> raw_;
  std::optional<Profile> profile_;
  std::optional<Error> early_symbols_error_;
  mutable NameLoader::Inputs name_inputs_;  // Until `LoadNames` takes them.
  Lazy<LoadedNames> names_;
  Lazy<BuildOutcome> build_outcome_;
};

// For commands that take exactly one profile. Anything else is kBadRequest.
std::unique_ptr<const Generation> OpenProfile(const Settings& settings, const Progress& progress);

}  // namespace memprofd
