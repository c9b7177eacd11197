#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <utility>
#include <vector>

#include "core/base/mutex.h"
#include "core/base/worker_pool.h"
#include "server/catalog/slot.h"

namespace memprofd {

// A reload of all profiles. Each slot holds a copy until it has reloaded, and the deleter reports that all have.
using ReloadRequest = std::shared_ptr<const void>;

// Runs `Slot::Refresh` in the background, on one thread at a time for each slot. It also closes the least recently used
// slots when too many are open or they take too much memory. Safe from any thread.
class Reloader {
 public:
  // `on_new_generation` is called on one of the `loaders`, once for each generation. The pool has to
  // finish before this is destroyed.
  Reloader(const SlotContext& context, WorkerPool& loaders, std::function<void(const Generation&)> on_new_generation)
      : settings_(context.settings),
        stop_(context.progress.stop),
        loaders_(loaders),
        on_new_generation_(std::move(on_new_generation)) {}

  // Those that are open, have failed or are being refreshed, unless they have retired.
  Slots InUse() const;

  void NoteOpened(const std::shared_ptr<Slot>& slot);
  void NoteFailed(const std::shared_ptr<Slot>& slot);
  void CloseIdle();
  void Schedule(const std::shared_ptr<Slot>& slot, const std::vector<ReloadRequest>& reloads);

 private:
  struct PendingWork {
    bool is_running = false;
    std::vector<ReloadRequest> reloads;  // That have yet to start.
  };

  void RunPending(const std::shared_ptr<Slot>& slot);

  const Settings& settings_;
  const std::stop_token stop_;
  WorkerPool& loaders_;
  const std::function<void(const Generation&)> on_new_generation_;

  mutable Mutex mutex_;
  std::map<std::shared_ptr<Slot>, PendingWork> in_use_ GUARDED_BY(mutex_);
  std::vector<Slot::Clock::time_point> reopenings_ GUARDED_BY(mutex_);
  Slot::Clock::time_point next_churn_warning_ GUARDED_BY(mutex_);
};

}  // namespace memprofd
