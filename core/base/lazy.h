#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>

#include "core/base/error.h"

namespace memprofd {

// A value that the first caller builds while the others wait. An Error that another try would repeat is kept and
// thrown to every caller, so a damaged file is not read again for each request.
template <typename T>
class Lazy {
 public:
  // Null until the value is there. Never waits.
  const T* Peek() const { return is_built_.load(std::memory_order_acquire) ? &*value_ : nullptr; }

  // `stop` ends the wait for another thread's build, not the build.
  template <typename Build>
  const T& Get(Build build, const std::stop_token& stop = {}) const {
    if (const T* value = Peek()) return *value;
    if (TakeTurn(stop)) {
      std::optional<Error> lasting;
      const Turn turn{*this, lasting};
      try {
        value_.emplace(build());
        is_built_.store(true, std::memory_order_release);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::kCancelled && error.code() != ErrorCode::kUnavailable) lasting = error;
        throw;
      }
    }
    return *value_;
  }

 private:
  struct Turn {
    const Lazy& lazy;
    std::optional<Error>& error;

    ~Turn() {
      const std::lock_guard lock(lazy.mutex_);
      lazy.error_ = std::move(error);
      lazy.is_building_ = false;
      lazy.turn_ended_.notify_all();
    }
  };

  // Whether the caller has to build.
  bool TakeTurn(const std::stop_token& stop) const {
    std::unique_lock lock(mutex_);
    if (!turn_ended_.wait(lock, stop, [&] { return !is_building_; })) ThrowIfStopped(stop);
    if (error_) throw Error(*error_);
    is_building_ = Peek() == nullptr;
    return is_building_;
  }

  mutable std::mutex mutex_;
  mutable std::condition_variable_any turn_ended_;
  mutable bool is_building_ = false;
  mutable std::optional<Error> error_;
  mutable std::optional<T> value_;
  mutable std::atomic<bool> is_built_ = false;
};

}  // namespace memprofd
