#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "core/base/memory_budget.h"
#include "server/catalog/slot.h"

namespace memprofd {

// The profiles that are served, by name. It follows their files and directories, and closes the one that has been
// idle longest when too many are open or they take too much memory. Safe from any thread.
class Catalog {
 public:
  // Opens the profiles that are named as files, and throws if one of them, or its symbols, cannot be used.
  // Those in directories are opened on first use.
  Catalog(Settings settings, Progress progress);
  Catalog(const Catalog&) = delete;
  Catalog& operator=(const Catalog&) = delete;
  ~Catalog();

  // Starts the thread that loads names ahead of requests and looks for changes. It calls `on_reloaded` after it
  // has seen a change in what is served.
  void Watch(std::function<void()> on_reloaded = {});
  // Has that thread reload every open profile, changed or not, and then call `done`.
  void RequestReload(std::function<void()> done);
  // Cancels slow loading, for good, and ends the thread.
  void Stop();

  // The empty name is the default profile. `Peek` never waits: it gives null unless the profile is open, and does
  // not check that it is intact. `Acquire` throws kNotFound, or why the profile cannot be served.
  std::shared_ptr<const Generation> Peek(std::string_view name) const;
  std::shared_ptr<const Generation> Acquire(std::string_view name, const std::stop_token& stop = {});

  // None of these waits for an opening or for names, and the lists are by name.
  std::size_t size() const;
  // Empty while there is no profile.
  std::string default_name() const;
  std::vector<ProfileStatus> List(std::size_t offset = 0, std::size_t limit = SIZE_MAX) const;
  // Those that are open or have an error, which are few even in a large directory.
  std::vector<ProfileStatus> ListInUse() const;

  // The setting work_memory, which reading names shares with answering.
  MemoryBudget& budget() { return budget_; }
  const ReloadCounts& reloads() const { return reloads_; }

 private:
  using Slots = std::map<std::string, std::shared_ptr<Slot>, std::less<>>;

  std::shared_ptr<Slot> Find(std::string_view name) const;
  std::vector<std::shared_ptr<Slot>> AllSlots() const;
  // Makes the slots match the locations, and returns whether that changed anything.
  bool Rescan();
  std::span<const ListedFile> Listing(const std::string& directory);
  void CloseIdle() const;
  void WatchLoop(const std::function<void()>& on_reloaded);
  bool Poll(bool force);

  const Settings settings_;
  MemoryBudget budget_{settings_.work_memory_bytes, settings_.work_timeout};
  const std::vector<Location> locations_;
  std::stop_source stop_;
  const std::stop_callback<std::function<void()>> on_callers_stop_;
  const Progress progress_;
  ReloadCounts reloads_;

  mutable std::shared_mutex slots_mutex_;
  Slots slots_;
  std::shared_ptr<Slot> default_slot_;

  // The watching thread's own.
  std::map<std::string, std::vector<ListedFile>> listings_;
  std::uint64_t newest_seen_generation_ = 0;

  std::mutex requests_mutex_;
  std::condition_variable_any requested_;
  std::vector<std::function<void()>> reload_requests_;
  std::thread watcher_;
};

}  // namespace memprofd
