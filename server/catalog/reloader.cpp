#include "server/catalog/reloader.h"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>

namespace memprofd {
namespace {

constexpr std::size_t kReopeningsForWarning = 4;
constexpr std::chrono::minutes kChurnPeriod{1};

// Each open profile holds a descriptor and a mapping. Connections may take three quarters of the descriptors, and
// requests in flight keep profiles that have been closed.
std::size_t MaxOpenProfiles(const Settings& settings) {
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  return std::min<std::size_t>(
      {settings.max_open_profiles, descriptors.rlim_cur / 8, GuardedMapping::kMaxMappings / 2});
}

}  // namespace

Slots Reloader::InUse() const {
  const Lock lock(mutex_);
  Slots slots;
  for (const auto& [slot, pending] : in_use_) {
    if (!slot->has_retired()) slots.push_back(slot);
  }
  return slots;
}

void Reloader::NoteOpened(const std::shared_ptr<Slot>& slot) {
  const Slot::Clock::time_point now = Slot::Clock::now();
  bool is_churning = false;
  {
    const Lock lock(mutex_);
    in_use_.try_emplace(slot);
    if (slot->TakeClosingTime() > now - kChurnPeriod && now >= next_churn_warning_) {
      std::erase_if(reopenings_, [&](Slot::Clock::time_point time) { return time < now - kChurnPeriod; });
      reopenings_.push_back(now);
      is_churning = reopenings_.size() >= kReopeningsForWarning;
      if (is_churning) next_churn_warning_ = now + kChurnPeriod;
    }
  }
  if (is_churning) {
    spdlog::warn(
        "profiles keep evicting each other, the last being '{}'; raise --profile-memory (now {} bytes), or "
        "--max-open-profiles and the limit on open files (now {} profiles)",
        slot->source().name, settings_.profile_memory_bytes, MaxOpenProfiles(settings_));
  }
  CloseIdle();
}

void Reloader::NoteFailed(const std::shared_ptr<Slot>& slot) {
  const Lock lock(mutex_);
  in_use_.try_emplace(slot);
}

void Reloader::CloseIdle() {
  struct OpenSlot {
    Slot::Clock::time_point last_used;
    std::shared_ptr<Slot> slot;
    std::uint64_t bytes;
  };
  std::vector<OpenSlot> open;
  for (std::shared_ptr<Slot>& slot : InUse()) {
    if (const auto generation = slot->Peek()) open.push_back({slot->last_used(), slot, generation->memory_bytes()});
  }
  std::ranges::sort(open, std::greater(), &OpenSlot::last_used);
  const std::size_t max_open = MaxOpenProfiles(settings_);
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < open.size(); ++i) {
    bytes += open[i].bytes;
    // The one in use stays, whatever its size.
    if (i > 0 && (i >= max_open || bytes > settings_.profile_memory_bytes)) open[i].slot->Close();
  }
  Slots dropped;  // They end after the lock is released.
  const Lock lock(mutex_);
  for (const auto& [slot, pending] : in_use_) {
    if (!pending.is_running && (!slot->is_in_use() || slot->has_retired())) dropped.push_back(slot);
  }
  for (const std::shared_ptr<Slot>& slot : dropped) in_use_.erase(slot);
}

void Reloader::Schedule(const std::shared_ptr<Slot>& slot, const std::vector<ReloadRequest>& reloads) {
  const Lock lock(mutex_);
  PendingWork& pending = in_use_[slot];
  pending.reloads.insert(pending.reloads.end(), reloads.begin(), reloads.end());
  if (!pending.is_running) pending.is_running = loaders_.Submit([this, slot] { RunPending(slot); });
}

void Reloader::RunPending(const std::shared_ptr<Slot>& slot) {
  for (bool is_first = true;; is_first = false) {
    std::vector<ReloadRequest> reloads;
    {
      const Lock lock(mutex_);
      PendingWork& pending = in_use_[slot];
      reloads.swap(pending.reloads);
      pending.is_running = (is_first || !reloads.empty()) && !stop_.stop_requested();
      if (!pending.is_running) return;
    }
    try {
      if (const std::shared_ptr<const Generation> fresh = slot->Refresh(!reloads.empty())) on_new_generation_(*fresh);
    } catch (const std::exception& error) {
      if (!stop_.stop_requested()) spdlog::error("{}: cannot load it: {}", slot->source().name, error.what());
    }
  }
}

}  // namespace memprofd
