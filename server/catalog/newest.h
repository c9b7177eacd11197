#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "core/base/memory_budget.h"
#include "core/base/mutex.h"
#include "core/base/worker_pool.h"
#include "server/catalog/directory.h"
#include "server/catalog/slot.h"

namespace memprofd {

struct NewestTotals {
  std::string directory;
  std::string profile;
  std::shared_ptr<const KnownTotals> known;
};

// Keeps the totals of one directory's newest good profile at hand, so that a scrape finds them. Safe from any thread.
class NewestProfile {
 public:
  // The pool has to finish before this ends.
  NewestProfile(std::string label, WorkerPool& pool, MemoryBudget& budget, std::stop_token stop)
      : label_(std::move(label)), pool_(pool), budget_(budget), stop_(std::move(stop)) {}

  // Has the pool add them up, if the newest files have changed. Never waits.
  void Follow(const Directory& directory);
  std::optional<NewestTotals> totals() const;

 private:
  using Candidates = std::vector<std::pair<std::shared_ptr<Slot>, FileStamp>>;

  void AddUp(const Candidates& candidates);
  std::shared_ptr<const KnownTotals> TotalsOf(Slot& slot, const FileStamp& stamp);

  const std::string label_;
  WorkerPool& pool_;
  MemoryBudget& budget_;
  const std::stop_token stop_;

  mutable Mutex mutex_;
  Candidates tried_ GUARDED_BY(mutex_);
  std::optional<Slot::Clock::time_point> next_try_ GUARDED_BY(mutex_);  // After a transient failure.
  bool is_running_ GUARDED_BY(mutex_) = false;
  std::optional<NewestTotals> totals_ GUARDED_BY(mutex_);
};

}  // namespace memprofd
