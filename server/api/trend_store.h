#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string_view>

#include "core/base/error.h"
#include "core/base/lru_cache.h"

namespace memprofd {

// Keeps what trends know of closed profiles. It has to outlive its values. Safe from any thread.
class TrendStore {
 public:
  explicit TrendStore(std::uint64_t capacity_bytes) : capacity_bytes_(capacity_bytes), cache_(capacity_bytes) {}

  // A request holds its values past their eviction. Throws kTooLarge if it holds more than the capacity, and
  // kUnavailable if all requests together hold too much.
  void RequireRoom(std::uint64_t held_bytes) const {
    if (held_bytes > capacity_bytes_) {
      Fail(ErrorCode::kTooLarge,
           "this trend takes more than {} bytes, a quarter of profile_memory; take fewer profiles (last=N), group by "
           "function or file, "
           "or raise that setting",
           capacity_bytes_);
    }
    if (live_bytes_ > capacity_bytes_ + capacity_bytes_ / 2) {
      Fail(ErrorCode::kUnavailable, "other trends take the memory for this one; try again shortly");
    }
  }

  // `make` gives a T, which has `memory_bytes()`.
  template <typename T, typename Make>
  std::shared_ptr<const T> FindOrMake(std::string_view key, Make make, const std::stop_token& stop) {
    const auto build = [&] {
      auto made = std::make_unique<const T>(make());
      const std::uint64_t bytes = made->memory_bytes();
      live_bytes_ += bytes;
      const auto release = [this, bytes](const T* value) {
        live_bytes_ -= bytes;
        std::default_delete<const T>()(value);
      };
      return LruCache::Charged{std::shared_ptr<const T>(made.release(), release), bytes};
    };
    return cache_.FindOrBuild<T>(key, build, stop);
  }

 private:
  const std::uint64_t capacity_bytes_;
  std::atomic<std::uint64_t> live_bytes_ = 0;
  LruCache cache_;
};

}  // namespace memprofd
