#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/lazy.h"
#include "core/base/mutex.h"

namespace memprofd {

struct CacheStats {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t evictions = 0;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t capacity_bytes = 0;
};

// A sharded least-recently-used cache of immutable values of any type, under one budget in bytes. A key has to
// determine its value's type. A value in use outlives its eviction. Capacity 0 keeps nothing.
class LruCache {
 public:
  static constexpr std::size_t kShards = 8;

  struct Charged {
    std::shared_ptr<const void> value;
    std::uint64_t bytes = 0;  // A value larger than a shard's share of the budget is not kept.
  };

  explicit LruCache(std::uint64_t capacity_bytes) : shard_capacity_(capacity_bytes / kShards) {}

  // Null on a miss. Does not allocate.
  template <typename T>
  std::shared_ptr<const T> Find(std::string_view key) {
    return std::static_pointer_cast<const T>(FindAny(key));
  }

  // Replaces what the key had.
  void Insert(std::string_view key, Charged charged);

  // Callers that miss at the same time share one call of `build`, as with Lazy. It runs outside the locks.
  template <typename T>
  std::shared_ptr<const T> FindOrBuild(std::string_view key, const std::function<Charged()>& build,
                                       const std::stop_token& stop = {}) {
    return std::static_pointer_cast<const T>(FindOrBuildAny(key, build, stop));
  }

  CacheStats stats() const;

 private:
  using Value = std::shared_ptr<const void>;

  struct Entry {
    std::string key;
    Charged charged;
  };

  struct alignas(64) Shard {
    mutable Mutex mutex;
    std::list<Entry> by_recency GUARDED_BY(mutex);  // Newest first.
    std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key
        GUARDED_BY(mutex);  // The keys are the entries'.
    CacheStats stats GUARDED_BY(mutex);

    void Evict(std::list<Entry>::iterator entry, std::list<Entry>& evicted) REQUIRES(mutex);
  };

  Shard& ShardOf(std::string_view key) { return shards_[(std::hash<std::string_view>()(key) >> 32) % kShards]; }
  void Release(std::list<Entry> evicted);
  Value FindAny(std::string_view key);
  Value FindOrBuildAny(std::string_view key, const std::function<Charged()>& build, const std::stop_token& stop);

  const std::uint64_t shard_capacity_;
  std::atomic<std::uint64_t> untrimmed_bytes_ = 0;
  std::array<Shard, kShards> shards_;
  LazyByKey<Value> building_;
};

}  // namespace memprofd
