#include "server/catalog/catalog.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include "config/values.h"
#include "core/base/text.h"
#include "core/source/source_map.h"

namespace memprofd {
namespace {

// How long to wait at start for the newest file to be complete. Without it, a command that starts right after another
// user's copy would take the previous file as the default.
constexpr std::chrono::milliseconds kTimeoutAtStart{400};
// A directory of dumps that all lack their binary is not opened file by file in search of a default.
constexpr int kMaxFailedCandidates = 8;

const std::string& SlotName(const std::shared_ptr<Slot>& slot) { return slot->source().name; }

}  // namespace

Catalog::Catalog(Settings settings, Progress progress)
    : settings_(std::move(settings)),
      locations_(ParseLocations(settings_)),
      on_callers_stop_(progress.stop, [this] { stop_.request_stop(); }),
      context_{settings_,
               {std::move(progress.report), stop_.get_token()},
               std::make_shared<NameLoader>(settings_, &budget_)},
      reloader_(context_, loaders_, [this](const Generation& fresh) {
        if (fresh.id() > newest_first_generation_ && on_reloaded_) on_reloaded_();
      }) {
  MapSources(SymbolTable({}), settings_.source_maps);  // A bad rule is wrong usage, with or without symbols.
  for (const Location& location : locations_) {
    directories_.push_back(location.is_directory ? std::optional(Directory(location.path, settings_.directory_depth))
                                                 : std::nullopt);
  }
  RebuildSlots();
  ChooseDefault(kTimeoutAtStart);
  // Only with a directory can there be such a name. Its file may still come, so this is no error.
  for (const std::string& argument : CompanionArguments(settings_)) {
    if (const std::string name = config::SplitAssignment(argument).name; !name.empty() && Find(name) == nullptr) {
      spdlog::warn("'{}' is for a profile named '{}', but there is none yet; check the NAME= part", argument, name);
    }
  }
  for (const Location& location : locations_) {
    if (location.is_directory) continue;
    const std::shared_ptr<Slot> slot = Find(location.name);
    const auto generation = slot->Acquire({}, MappingOptions().timeout);
    if (const std::optional<Error> error = generation->symbols_error()) throw Error(*error);
    newest_first_generation_ = generation->id();
    reloader_.NoteOpened(slot);
  }
}

Catalog::~Catalog() { Stop(); }

void Catalog::Watch(std::function<void()> on_reloaded) {
  on_reloaded_ = std::move(on_reloaded);
  if (!watcher_.Submit([this] { WatchLoop(); })) throw Error::System("start", "the thread that follows files", EAGAIN);
}

void Catalog::FollowNewest() {
  std::set<std::string> labels;
  for (std::size_t i = 0; i < locations_.size(); ++i) {
    const auto& [prefix, path, is_directory] = locations_[i];
    std::string label = prefix.substr(0, prefix.size() - 1);
    if (label.empty() || labels.contains(label)) label = path;
    if (is_directory && labels.insert(label).second)
      newest_.try_emplace(i, label, loaders_, budget_, stop_.get_token());
  }
}

std::vector<NewestTotals> Catalog::newest() const {
  std::vector<NewestTotals> all;
  for (const auto& [location, profile] : newest_) {
    if (std::optional<NewestTotals> totals = profile.totals()) all.push_back(std::move(*totals));
  }
  return all;
}

void Catalog::RequestReload(std::function<void()> done) {
  ReloadRequest request(nullptr, [done = std::move(done), stop = stop_.get_token()](const void*) {
    if (done && !stop.stop_requested()) done();
  });
  context_.names->ForgetBinaries();
  const Lock lock(mutex_);
  reload_requests_.push_back(std::move(request));
  requested_.notify_all();
}

void Catalog::Stop() {
  stop_.request_stop();
  watcher_.Finish();
  loaders_.Finish();
}

std::shared_ptr<Slot> Catalog::Lookup(std::string_view name) const {
  const Lock lock(mutex_);
  if (name.empty()) return default_slot_;
  const auto found = std::ranges::lower_bound(slots_, name, {}, SlotName);
  return found != slots_.end() && SlotName(*found) == name ? *found : nullptr;
}

std::shared_ptr<Slot> Catalog::Find(std::string_view name) const {
  std::shared_ptr<Slot> slot = Lookup(name);
  if (slot == nullptr) slot = Lookup(WithStrayBytesEscaped(name));  // The bytes of a file's name will do too.
  if (slot != nullptr) slot->Touch();
  return slot;
}

std::shared_ptr<const Generation> Catalog::Peek(std::string_view name) const {
  const std::shared_ptr<Slot> slot = Find(name);
  return slot != nullptr ? slot->Peek() : nullptr;
}

std::shared_ptr<Slot> Catalog::Require(std::string_view name) const {
  std::shared_ptr<Slot> slot = Find(name);
  if (slot == nullptr && name.empty()) {
    Fail(ErrorCode::kNotFound,
         "there is no profile in the directory yet; add a .memprofdata file to it, or serve its subfolders with "
         "--directory-depth");
  }
  if (slot == nullptr) Fail(ErrorCode::kNotFound, "there is no profile named '{}'; /profiles lists them", name);
  return slot;
}

std::shared_ptr<const Generation> Catalog::Acquire(std::string_view name, const std::stop_token& stop) {
  const std::shared_ptr<Slot> slot = Require(name);
  if (auto open = slot->Peek(); open != nullptr && open->IsIntact()) return open;
  try {
    std::shared_ptr<const Generation> generation = slot->Acquire(stop);
    reloader_.NoteOpened(slot);
    return generation;
  } catch (const Error&) {
    reloader_.NoteFailed(slot);
    throw;
  }
}

std::size_t Catalog::size() const {
  const Lock lock(mutex_);
  return slots_.size();
}

Slots Catalog::slots() const {
  const Lock lock(mutex_);
  return slots_;
}

std::string Catalog::default_name() const {
  const Lock lock(mutex_);
  return default_slot_ != nullptr ? SlotName(default_slot_) : "";
}

std::vector<ProfileStatus> Catalog::List(std::size_t offset, std::size_t limit) const {
  Slots page;
  {
    const Lock lock(mutex_);
    const auto rest = std::span(slots_).subspan(std::min(offset, slots_.size()));
    std::ranges::copy(rest.first(std::min(limit, rest.size())), std::back_inserter(page));
  }
  return StatusesOf(page);
}

std::vector<ProfileStatus> Catalog::ListInUse() const {
  std::vector<ProfileStatus> statuses = StatusesOf(reloader_.InUse());
  std::erase_if(statuses, [](const ProfileStatus& status) { return status.generation == nullptr && !status.error; });
  std::ranges::sort(statuses, {}, &ProfileStatus::name);
  return statuses;
}

std::vector<ProfileStatus> Catalog::StatusesOf(const Slots& slots) const {
  const std::string chosen = default_name();
  std::vector<ProfileStatus> statuses;
  for (const std::shared_ptr<Slot>& slot : slots) {
    statuses.emplace_back(slot->status()).is_default = SlotName(slot) == chosen;
  }
  return statuses;
}

void Catalog::RebuildSlots() {
  std::map<std::string, std::shared_ptr<Slot>> by_name;
  const auto add = [&](const std::string& name, const std::string& path, std::shared_ptr<Slot> old,
                       const std::string& directory) {
    if (old == nullptr || SlotName(old) != name) {
      Source source = MakeSource(name, path, settings_);
      source.directory = directory;
      old = std::make_shared<Slot>(std::move(source), context_);
    }
    return by_name[name] = std::move(old);
  };
  for (const Location& location : locations_) {
    if (!location.is_directory) add(location.name, location.path, Lookup(location.name), "");
  }
  for (std::size_t i = 0; i < locations_.size(); ++i) {
    for (ListedFile& file : directories_[i] ? directories_[i]->files() : std::span<ListedFile>()) {
      std::string name = locations_[i].name + file.name;
      if (by_name.contains(name)) name = WithStrayBytesEscaped(file.path);
      const bool is_served = !file.name.empty() && !by_name.contains(name);
      file.slot = is_served ? add(name, file.path, file.slot, locations_[i].path) : nullptr;
    }
  }
  for (const std::shared_ptr<Slot>& old : slots()) {
    if (const auto now = by_name.find(SlotName(old)); now == by_name.end() || now->second != old) old->Retire();
  }
  Slots rebuilt;
  for (auto& [name, slot] : by_name) rebuilt.push_back(std::move(slot));
  const Lock lock(mutex_);
  slots_.swap(rebuilt);
}

bool Catalog::ChooseDefault(std::chrono::milliseconds timeout) {
  std::shared_ptr<Slot> chosen;
  std::shared_ptr<Slot> newest;  // The default if no file is good, so that requests get its error.
  for (std::size_t i = 0; i < locations_.size() && chosen == nullptr; ++i) {
    const std::optional<Directory>& directory = directories_[i];
    chosen = directory ? NewestReady(*directory, timeout) : Lookup(locations_[i].name);
    if (newest == nullptr && directory && !directory->newest_first().empty()) {
      newest = directory->newest_first().front()->slot;
    }
  }
  has_good_default_ = chosen != nullptr;
  if (chosen == nullptr) chosen = newest;
  const Lock lock(mutex_);
  default_slot_.swap(chosen);
  return chosen != default_slot_;
}

std::shared_ptr<Slot> Catalog::NewestReady(const Directory& directory, std::chrono::milliseconds timeout) {
  const std::shared_ptr<Slot> present = has_good_default_ ? Lookup("") : nullptr;
  const auto is_servable = [](const Slot& slot) { return slot.Peek() != nullptr || !slot.is_in_use(); };
  const bool has_default = present != nullptr && is_servable(*present) && !present->has_retired();
  int failed = 0;
  bool is_trying = false;
  for (ListedFile* file : directory.newest_first()) {
    // The default stays through a rewrite, even a bad one: an older profile's answers would pass for its own.
    if (has_default && file->slot == present) return file->slot;
    if (file->slot == nullptr || file->probed == ProbeResult::kNoProfile) continue;
    if (!is_servable(*file->slot)) {
      ++failed;
      continue;
    }
    const ProbeResult probed = file->Probe(timeout);
    if (probed == ProbeResult::kUnknown) timeout = {};
    if (probed == ProbeResult::kUnknown || probed == ProbeResult::kNoProfile) continue;
    if (probed == ProbeResult::kProfile || file->slot->HasServed(file->stamp)) return file->slot;
    // Whether a dump or a gzipped file is good shows only when it is opened. If there is a default already, that keeps
    // answering while the newer file is tried in the background.
    if (!has_default && (probed == ProbeResult::kGzipped || !file->slot->source().binaries.empty())) return file->slot;
    if (has_default && failed < kMaxFailedCandidates && !std::exchange(is_trying, true)) {
      file->slot->Touch();
      reloader_.Schedule(file->slot, {});
    }
  }
  return nullptr;
}

void Catalog::Poll(const std::vector<ReloadRequest>& reloads) {
  bool has_changed = false;
  for (std::optional<Directory>& directory : directories_)
    has_changed |= directory && directory->Update(!reloads.empty());
  if (has_changed) RebuildSlots();
  has_changed |= ChooseDefault({});
  for (auto& [location, profile] : newest_) profile.Follow(*directories_[location]);
  reloader_.CloseIdle();
  for (const std::shared_ptr<Slot>& slot : reloader_.InUse()) {
    if (slot->is_in_use() && (!reloads.empty() || slot->NeedsRefresh())) reloader_.Schedule(slot, reloads);
  }
  if (has_changed && on_reloaded_) on_reloaded_();
}

void Catalog::WatchLoop() {
  const std::stop_token stop = stop_.get_token();
  for (std::vector<ReloadRequest> reloads; !stop.stop_requested();) {
    try {
      Poll(std::exchange(reloads, {}));
    } catch (const std::exception& error) {
      if (!stop.stop_requested()) spdlog::error("cannot look for changed profiles: {}", error.what());
    }
    const Lock lock(mutex_);
    requested_.wait_for(mutex_, stop, settings_.poll_interval,
                        [this]() REQUIRES(mutex_) { return !reload_requests_.empty(); });
    reloads.swap(reload_requests_);
  }
}

}  // namespace memprofd
