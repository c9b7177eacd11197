#include "server/catalog/newest.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "core/file/read_intact.h"
#include "core/query/scratch.h"

namespace memprofd {

void NewestProfile::Follow(const Directory& directory) {
  constexpr std::size_t kMaxCandidates = 8;
  Candidates candidates;
  for (const ListedFile* file : directory.newest_first()) {
    if (candidates.size() == kMaxCandidates) break;
    if (file->slot != nullptr && MayOpen(file->probed, file->slot->source())) {
      candidates.emplace_back(file->slot, file->stamp);
    }
  }
  const Lock lock(mutex_);
  const bool is_due = next_try_ && Slot::Clock::now() >= *next_try_;
  if (is_running_ || (candidates == tried_ && !is_due)) return;
  tried_ = candidates;
  is_running_ = pool_.Submit([this, candidates] { AddUp(candidates); });
}

std::optional<NewestTotals> NewestProfile::totals() const {
  const Lock lock(mutex_);
  return totals_;
}

void NewestProfile::AddUp(const Candidates& candidates) {
  const Slot::Clock::time_point start = Slot::Clock::now();
  const std::optional<NewestTotals> last = totals();
  std::optional<NewestTotals> found;
  bool is_transient = false;
  for (const auto& [slot, stamp] : candidates) {
    try {
      if (auto known = TotalsOf(*slot, stamp)) found = {label_, slot->source().name, std::move(known)};
    } catch (const std::exception& failure) {
      const auto* error = dynamic_cast<const Error*>(&failure);
      is_transient |= error == nullptr || error->is_transient();
      // While the file in use is rewritten, an older profile's figures would look like a change.
      const bool is_rewritten = error != nullptr && error->code() == ErrorCode::kUnavailable;
      if (is_rewritten && last && last->profile == slot->source().name) found = last;
      spdlog::debug("{}: no totals: {}", slot->source().name, failure.what());
    }
    if (found || stop_.stop_requested()) break;
  }
  const Slot::Clock::time_point now = Slot::Clock::now();
  const Lock lock(mutex_);
  totals_ = std::move(found);
  // The tries take a tenth of the time at most.
  next_try_.reset();
  if (is_transient) next_try_ = now + std::max<Slot::Clock::duration>(std::chrono::seconds(1), 10 * (now - start));
  is_running_ = false;
}

std::shared_ptr<const KnownTotals> NewestProfile::TotalsOf(Slot& slot, const FileStamp& stamp) {
  if (auto known = slot.TotalsOf(stamp)) return known;
  if (!MayOpen(ProbeFile(slot.source().path, {}), slot.source())) return nullptr;
  const std::shared_ptr<const Generation> generation = slot.Borrow(stop_);
  const MemoryBudget::Reservation reservation = budget_.Reserve(IndexBuildBytes(generation->profile()), stop_);
  ReadIntact(*generation, [&] { generation->profile().Contexts(stop_); });
  slot.Remember(*generation);
  return generation->known_totals();
}

}  // namespace memprofd
