#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/memory_budget.h"
#include "core/base/mutex.h"
#include "core/base/worker_pool.h"
#include "server/catalog/directory.h"
#include "server/catalog/newest.h"
#include "server/catalog/reloader.h"
#include "server/catalog/slot.h"

namespace memprofd {

// The profiles that are served, by name. It follows their files and directories. Safe from any thread.
class Catalog {
 public:
  // Opens the profiles that are named as files, and throws if one of them, or its symbols, cannot be used.
  // Those in directories are opened on first use.
  Catalog(Settings settings, Progress progress);
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  ~Catalog();

  // Starts the thread that polls for changes. It leaves reloading and the loading of names to other threads, so a large
  // file never holds it up. Any of these threads calls `on_reloaded` after a change in what is served.
  void Watch(std::function<void()> on_reloaded = {});
  // Call it before `Watch`, which then also keeps `newest` up to date.
  void FollowNewest();
  // Reloads every open profile, changed or not, and then call `done`.
  void RequestReload(std::function<void()> done);
  // Cancels all loading, present and future, and ends the threads.
  void Stop();

  // The empty name is the default profile. `Peek` never waits: it gives null unless the profile is open, and does
  // not check that it is intact. `Acquire` throws kNotFound, or why the profile cannot be served, and
  // kCancelled on a stop.
  std::shared_ptr<const Generation> Peek(std::string_view name) const;
  std::shared_ptr<const Generation> Acquire(std::string_view name, const std::stop_token& stop = {});

  // Throws kNotFound.
  std::shared_ptr<Slot> Require(std::string_view name) const;
  bool Has(std::string_view name) const { return Lookup(name) != nullptr; }

  // None of these waits for an opening or for names, and the lists are by name.
  std::size_t size() const;
  Slots slots() const;
  // Empty while there is no profile.
  std::string default_name() const;
  std::vector<ProfileStatus> List(std::size_t offset = 0, std::size_t limit = SIZE_MAX) const;
  // Those that are open or have an error, which are few even in a large directory.
  std::vector<ProfileStatus> ListInUse() const;
  // For each directory with a good profile.
  std::vector<NewestTotals> newest() const;

  // The setting work_memory, which reading names shares with answering.
  MemoryBudget& budget() { return budget_; }
  // Changes with each reload that was asked for, after which the same files may give other names.
  std::uint64_t names_epoch() const { return context_.names->epoch(); }
  const ReloadCounts& reloads() const { return context_.reloads; }

 private:
  std::shared_ptr<Slot> Lookup(std::string_view name) const;
  // The same for a request, which counts as a use.
  std::shared_ptr<Slot> Find(std::string_view name) const;
  std::vector<ProfileStatus> StatusesOf(const Slots& slots) const;

  // Only the constructor and the watching thread call these.
  void RebuildSlots();
  bool ChooseDefault(std::chrono::milliseconds timeout);
  std::shared_ptr<Slot> NewestReady(const Directory& directory, std::chrono::milliseconds timeout);
  void Poll(const std::vector<ReloadRequest>& reloads);
  void WatchLoop();

  const Settings settings_;
  MemoryBudget budget_{settings_.work_memory_bytes, settings_.work_timeout};
  const std::vector<Location> locations_;
  std::stop_source stop_;
  const std::stop_callback<std::function<void()>> on_callers_stop_;
  SlotContext context_;
  std::vector<std::optional<Directory>> directories_;  // One for each location; nothing for a file.
  std::map<std::size_t, NewestProfile> newest_;        // By location.
  bool has_good_default_ = false;
  std::function<void()> on_reloaded_;
  std::uint64_t newest_first_generation_ = 0;  // Of those that the constructor opened.

  mutable Mutex mutex_;
  Slots slots_ GUARDED_BY(mutex_);  // By name.
  std::shared_ptr<Slot> default_slot_ GUARDED_BY(mutex_);
  std::vector<ReloadRequest> reload_requests_ GUARDED_BY(mutex_);
  std::condition_variable_any requested_;

  // Many threads, so that profiles with one binary share one reading of it, and a small profile need not wait for
  // large ones. The budget bounds their memory.
  WorkerPool loaders_{"memprofd-load", 16};
  Reloader reloader_;
  WorkerPool watcher_{"memprofd-watch", 1};
};

}  // namespace memprofd
