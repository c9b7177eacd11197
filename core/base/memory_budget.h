#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <optional>
#include <stop_token>
#include <utility>

#include "core/base/mutex.h"

namespace memprofd {

// Admits work by the bytes that it needs, in order of arrival. Two rules keep small work from waiting behind large:
// - Work is admitted only if as much again stays free, up to an eighth of the capacity.
// - A small request may overtake one that needs at least four times its memory.
// A request counts as three quarters of the capacity at most, so an oversized one runs once little else does.
// Safe from any thread.
class MemoryBudget {
 public:
  // Gives its bytes back when it ends. The budget has to outlive it.
  class Reservation {
   public:
    Reservation() = default;
    Reservation(Reservation&& other) noexcept
        : budget_(std::exchange(other.budget_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}
    Reservation& operator=(Reservation&& other) noexcept {
      std::swap(budget_, other.budget_);
      std::swap(bytes_, other.bytes_);
      return *this;
    }
    ~Reservation() { Resize(0); }

    // Replaces the estimate by what is really held. It never waits, since that memory is taken already.
    void Resize(std::uint64_t bytes);

   private:
    friend class MemoryBudget;
    Reservation(MemoryBudget& budget, std::uint64_t bytes) : budget_(&budget), bytes_(bytes) {}

    MemoryBudget* budget_ = nullptr;
    std::uint64_t bytes_ = 0;
  };

  struct Stats {
    std::uint64_t capacity_bytes = 0;
    std::uint64_t used_bytes = 0;
    std::uint64_t waiting = 0;
    std::uint64_t timeouts = 0;
  };

  MemoryBudget(std::uint64_t capacity_bytes, std::chrono::milliseconds timeout)
      : capacity_(capacity_bytes), timeout_(timeout) {}

  // Waits its turn: kUnavailable when the timeout ends, and kCancelled on a stop. Hold no other reservation
  // meanwhile, or two callers can wait for each other.
  Reservation Reserve(std::uint64_t bytes, const std::stop_token& stop = {});
  // Nothing if it would have to wait.
  std::optional<Reservation> TryReserve(std::uint64_t bytes);

  Stats stats() const;

 private:
  using Queue = std::list<std::uint64_t>;

  bool Admits(std::uint64_t bytes, Queue::const_iterator place) const REQUIRES(mutex_);

  const std::uint64_t capacity_;
  const std::chrono::milliseconds timeout_;
  mutable Mutex mutex_;
  std::condition_variable_any changed_;
  Queue waiting_ GUARDED_BY(mutex_);  // Their sizes, oldest first.
  std::uint64_t used_ GUARDED_BY(mutex_) = 0;
  std::uint64_t timeouts_ GUARDED_BY(mutex_) = 0;
};

}  // namespace memprofd
