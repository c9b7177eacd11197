#include "server/catalog/catalog.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "core/symbols/source_map.h"

namespace memprofd {
namespace {

// Each open profile holds a descriptor and a mapping. Connections may take three quarters of the descriptors, and
// requests in flight keep profiles that have been closed.
std::size_t MostOpenProfiles(const Settings& settings) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min<std::size_t>(
      {settings.max_open_profiles, descriptors.rlim_cur / 8, GuardedMapping::kMaxMappings / 2});
}

}  // namespace

Catalog::Catalog(Settings settings, Progress progress)
    : settings_(std::move(settings)),
      locations_(ParseLocations(settings_)),
      on_callers_stop_(progress.stop, [this] { stop_.request_stop(); }),
      progress_{std::move(progress.report), stop_.get_token()} {
  MapSources(SymbolTable({}), settings_.source_maps);  // A bad rule is wrong usage, with or without symbols.
  Rescan();
  // Only with a directory can there be such a name. Its file may still come, so this is no error.
  for (const auto* arguments : {&settings_.binaries, &settings_.symbols}) {
    for (const std::string& argument : *arguments) {
      if (const std::string name = SplitAssignment(argument).name; !name.empty() && !slots_.contains(name)) {
        spdlog::warn("'{}' is for a profile named '{}', but there is none yet; check the NAME= part", argument, name);
      }
    }
  }
  for (const Location& location : locations_) {
    if (location.is_directory) continue;
    const auto generation = Find(location.name)->Acquire({}, MappingOptions().patience);
    if (const std::optional<Error> error = generation->symbols_error()) throw Error(*error);
    CloseIdle();
  }
}

Catalog::~Catalog() { Stop(); }

void Catalog::Watch(std::function<void()> on_reloaded) {
  watcher_ = std::thread([this, notify = std::move(on_reloaded)] { WatchLoop(notify); });
}

void Catalog::RequestReload(std::function<void()> done) {
  const std::lock_guard lock(requests_mutex_);
  reload_requests_.push_back(std::move(done));
  requested_.notify_all();
}

void Catalog::Stop() {
  stop_.request_stop();
  if (watcher_.joinable()) watcher_.join();
}

std::shared_ptr<Slot> Catalog::Find(std::string_view name) const {
  const std::shared_lock lock(slots_mutex_);
  const auto found = slots_.find(name);
  std::shared_ptr<Slot> slot = name.empty() ? default_slot_ : found != slots_.end() ? found->second : nullptr;
  if (slot != nullptr) slot->Touch();
  return slot;
}

std::shared_ptr<const Generation> Catalog::Peek(std::string_view name) const {
  const std::shared_ptr<Slot> slot = Find(name);
  return slot != nullptr ? slot->Peek() : nullptr;
}

std::shared_ptr<const Generation> Catalog::Acquire(std::string_view name, const std::stop_token& stop) {
  const std::shared_ptr<Slot> slot = Find(name);
  if (slot == nullptr && name.empty()) {
    Fail(ErrorCode::kNotFound, "there is no profile in the directory yet; add a .memprofdata file to it");
  }
  if (slot == nullptr) Fail(ErrorCode::kNotFound, "there is no profile named '{}'; /profiles lists them", name);
  const bool was_closed = slot->Peek() == nullptr;
  std::shared_ptr<const Generation> generation = slot->Acquire(stop);
  if (was_closed) CloseIdle();
  return generation;
}

std::vector<std::shared_ptr<Slot>> Catalog::AllSlots() const {
  const std::shared_lock lock(slots_mutex_);
  std::vector<std::shared_ptr<Slot>> slots;
  slots.reserve(slots_.size());
  for (const auto& [name, slot] : slots_) slots.push_back(slot);
  return slots;
}

std::size_t Catalog::size() const {
  const std::shared_lock lock(slots_mutex_);
  return slots_.size();
}

std::string Catalog::default_name() const {
  const std::shared_lock lock(slots_mutex_);
  return default_slot_ != nullptr ? default_slot_->source().name : "";
}

std::vector<ProfileStatus> Catalog::ListInUse() const {
  std::vector<ProfileStatus> statuses = List();
  std::erase_if(statuses, [](const ProfileStatus& status) { return status.state() == "closed"; });
  return statuses;
}

std::vector<ProfileStatus> Catalog::List(std::size_t offset, std::size_t limit) const {
  std::set<std::string_view> named;
  for (const Location& location : locations_) {
    if (!location.is_directory) named.insert(location.name);
  }
  std::vector<ProfileStatus> statuses;
  const std::shared_lock lock(slots_mutex_);
  for (const auto& [name, slot] : slots_) {
    if (offset > 0 && offset-- > 0) continue;
    if (statuses.size() == limit) break;
    ProfileStatus& status = statuses.emplace_back(slot->status());
    status.is_default = slot == default_slot_;
    status.is_named = named.contains(name);
  }
  return statuses;
}

bool Catalog::Rescan() {
  // Only this function writes the slots, and only one thread calls it, so it reads them without the lock.
  Slots slots;
  const auto add = [&](const std::string& name, const std::string& path) {
    const auto old = slots_.find(name);
    const bool is_kept = old != slots_.end() && old->second->source().path == path;
    return slots[name] =
               is_kept ? old->second
                       : std::make_shared<Slot>(MakeSource(name, path, settings_), settings_, progress_, reloads_);
  };
  for (const Location& location : locations_) {
    if (!location.is_directory) add(location.name, location.path);
  }
  std::shared_ptr<Slot> default_slot;
  for (const Location& location : locations_) {
    std::shared_ptr<Slot> first = location.is_directory ? nullptr : slots[location.name];
    std::int64_t newest = INT64_MIN;
    for (const ListedFile& file : location.is_directory ? Listing(location.path) : std::span<const ListedFile>()) {
      const std::string name = location.name + file.name;
      const std::shared_ptr<Slot> slot = add(slots.contains(name) ? file.path : name, file.path);
      if (file.modified_ns >= newest) first = slot;
      newest = std::max(newest, file.modified_ns);
    }
    if (default_slot == nullptr) default_slot = first;
  }
  if (slots == slots_ && default_slot == default_slot_) return false;
  const std::lock_guard lock(slots_mutex_);
  slots_.swap(slots);
  default_slot_.swap(default_slot);
  return true;
}

std::span<const ListedFile> Catalog::Listing(const std::string& directory) {
  const bool was_listed = listings_.contains(directory);
  try {
    listings_[directory] = ListProfiles(directory);
  } catch (const Error& error) {
    if (!was_listed) throw;
    // Being out of descriptors for a moment is no reason to drop every profile.
    if (!FileStamp::Of(directory)) listings_[directory].clear();
    spdlog::debug("{}", error.what());
  }
  return listings_[directory];
}

void Catalog::CloseIdle() const {
  struct OpenSlot {
    std::chrono::steady_clock::time_point last_used;
    std::shared_ptr<Slot> slot;
    std::uint64_t bytes;
  };
  std::vector<OpenSlot> open;
  for (std::shared_ptr<Slot>& slot : AllSlots()) {
    if (const auto generation = slot->Peek()) open.push_back({slot->last_used(), slot, generation->memory_bytes()});
  }
  std::ranges::sort(open, std::greater(), &OpenSlot::last_used);
  const std::size_t most_open = MostOpenProfiles(settings_);
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < open.size(); ++i) {
    bytes += open[i].bytes;
    // The one in use stays, whatever its size.
    if (i > 0 && (i >= most_open || bytes > settings_.profile_memory_bytes)) open[i].slot->Close();
  }
}

bool Catalog::Poll(bool force) {
  bool has_changed = Rescan();
  CloseIdle();
  const std::uint64_t seen_before = newest_seen_generation_;
  for (const std::shared_ptr<Slot>& slot : AllSlots()) {
    slot->Refresh(force);
    // Requests open generations too, so this looks at what is there and not at what `Refresh` did.
    const std::shared_ptr<const Generation> generation = slot->Peek();
    if (generation == nullptr) continue;
    generation->AwaitNames(stop_.get_token());
    if (generation->id() <= seen_before) continue;
    newest_seen_generation_ = std::max(newest_seen_generation_, generation->id());
    has_changed |= seen_before != 0;
    if (const auto error = generation->symbols_error(); error && generation->IsIntact()) {
      spdlog::error("{}: served without names: {}", generation->name(), error->what());
    }
  }
  return has_changed;
}

void Catalog::WatchLoop(const std::function<void()>& on_reloaded) {
  const std::stop_token stop = stop_.get_token();
  for (std::vector<std::function<void()>> requests; !stop.stop_requested();) {
    try {
      if (Poll(!requests.empty()) && on_reloaded) on_reloaded();
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) spdlog::error("cannot look for changed profiles: {}", error.what());
    }
    for (const std::function<void()>& done : requests) {
      if (done) done();
    }
    std::unique_lock lock(requests_mutex_);
    requested_.wait_for(lock, stop, settings_.poll_interval, [&] { return !reload_requests_.empty(); });
    requests = std::exchange(reload_requests_, {});
  }
}

}  // namespace memprofd
