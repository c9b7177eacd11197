#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/lazy.h"
#include "core/binary/binary.h"
#include "core/index/names.h"
#include "server/catalog/source.h"

namespace memprofd {

// Errors name the path.
SymbolTable ReadSymbolsFile(const std::string& path, std::chrono::milliseconds timeout);

// Gives profiles their names. A binary that several profiles may use is read once, with all its functions, and kept
// while one of them is open; any other is read for its profile's functions alone. Safe from any thread.
class NameLoader {
 public:
  struct Inputs {
    std::vector<std::string> binaries;
    std::vector<std::string> unused_binaries;
    bool are_binaries_certain = false;  // Whether build ids have chosen them.
    std::vector<SymbolTable> stored;    // From symbols files.
  };
  struct Loaded {
    std::unique_ptr<const Names> names;
    std::vector<std::shared_ptr<const BinarySymbols>> shared;  // The loader has to outlive these.
  };

  // Both have to outlive it. Without a budget, reading never waits.
  NameLoader(const Settings& settings, MemoryBudget* budget);

  const BinaryOptions& options() const { return options_; }
  // Logs what is amiss, and the fit.
  Loaded Load(const Source& source, const Profile& profile, Inputs inputs, const Progress& progress);
  // Has later loads read every binary anew, for the sake of debug files that have come or changed.
  void ForgetBinaries() { ++epoch_; }
  std::uint64_t epoch() const { return epoch_; }

 private:
  bool IsShared(const std::string& binary) const;

  const Settings& settings_;
  const BinaryOptions options_;
  const bool has_several_profiles_;
  std::atomic<std::uint64_t> epoch_ = 0;
  LazyByKey<BinarySymbols> shared_;
};

}  // namespace memprofd
