#include "core/base/memory_budget.h"

#include <algorithm>
#include <cassert>

#include "core/base/error.h"

namespace memprofd {

void MemoryBudget::Reservation::Resize(std::uint64_t bytes) {
  if (budget_ == nullptr) return;
  const Lock lock(budget_->mutex_);
  assert(budget_->used_ >= bytes_);
  budget_->used_ += bytes - std::exchange(bytes_, bytes);
  if (!budget_->waiting_.empty()) budget_->changed_.notify_all();
}

bool MemoryBudget::Admits(std::uint64_t bytes, Queue::const_iterator place) const {
  if (used_ + bytes + std::min(bytes, capacity_ / 8) > capacity_) return false;
  return std::all_of(waiting_.begin(), place, [bytes](std::uint64_t earlier) { return bytes <= earlier / 4; });
}

MemoryBudget::Reservation MemoryBudget::Reserve(std::uint64_t bytes, const std::stop_token& stop) {
  bytes = std::min(bytes, capacity_ / 4 * 3);
  const Lock lock(mutex_);
  const auto place = waiting_.insert(waiting_.end(), bytes);
  const bool is_admitted =
      changed_.wait_for(mutex_, stop, timeout_, [&]() REQUIRES(mutex_) { return Admits(bytes, place); });
  waiting_.erase(place);
  if (!waiting_.empty()) changed_.notify_all();
  if (!is_admitted) {
    ThrowIfStopped(stop);
    ++timeouts_;
    Fail(ErrorCode::kUnavailable,
         "the server is busy: this work waited {} ms (the setting work_timeout) for {} bytes of work_memory; try again",
         timeout_.count(), bytes);
  }
  used_ += bytes;
  return {*this, bytes};
}

std::optional<MemoryBudget::Reservation> MemoryBudget::TryReserve(std::uint64_t bytes) {
  const Lock lock(mutex_);
  if (!Admits(bytes, waiting_.end())) return std::nullopt;
  used_ += bytes;
  return Reservation(*this, bytes);
}

MemoryBudget::Stats MemoryBudget::stats() const {
  const Lock lock(mutex_);
  return {capacity_, used_, waiting_.size(), timeouts_};
}

}  // namespace memprofd
