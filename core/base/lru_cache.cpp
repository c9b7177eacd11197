#include "core/base/lru_cache.h"

#include <malloc.h>

#include <utility>

namespace memprofd {
namespace {

// The list node, the map node, the value's control block and the allocator's headers.
constexpr std::uint64_t kEntryOverheadBytes = 320;
constexpr std::uint64_t kEvictedBytesPerTrim = 4 << 20;

}  // namespace

LruCache::Value LruCache::Shard::Touch(std::string_view key) {
  const auto found = by_key.find(key);
  if (found == by_key.end()) {
    ++stats.misses;
    return nullptr;
  }
  ++stats.hits;
  by_recency.splice(by_recency.begin(), by_recency, found->second);
  return found->second->charged.value;
}

LruCache::Value LruCache::FindAny(std::string_view key) {
  Shard& shard = ShardOf(key);
  const std::lock_guard lock(shard.mutex);
  return shard.Touch(key);
}

void LruCache::Insert(std::string_view key, Charged charged) {
  charged.bytes += key.size() + kEntryOverheadBytes;
  if (charged.bytes > shard_capacity_) return;
  Shard& shard = ShardOf(key);
  std::list<Entry> evicted;
  std::unique_lock lock(shard.mutex);
  const auto evict = [&](std::list<Entry>::iterator entry) {
    shard.stats.bytes -= entry->charged.bytes;
    ++shard.stats.evictions;
    shard.by_key.erase(entry->key);
    evicted.splice(evicted.end(), shard.by_recency, entry);
  };
  if (const auto old = shard.by_key.find(key); old != shard.by_key.end()) evict(old->second);
  while (shard.stats.bytes + charged.bytes > shard_capacity_) evict(std::prev(shard.by_recency.end()));
  shard.by_recency.push_front({std::string(key), std::move(charged)});
  shard.stats.bytes += shard.by_recency.front().charged.bytes;
  shard.by_key.emplace(shard.by_recency.front().key, shard.by_recency.begin());
  lock.unlock();
  Release(std::move(evicted));
}

// What one thread frees in its part of the heap is of no use to the others, and the allocator keeps it. Without
// trimming, a full cache takes twice its budget.
void LruCache::Release(std::list<Entry> evicted) {
  for (; !evicted.empty(); evicted.pop_front()) untrimmed_bytes_ += evicted.front().charged.bytes;
  if (untrimmed_bytes_ < kEvictedBytesPerTrim) return;
  untrimmed_bytes_ = 0;
  malloc_trim(0);
}

LruCache::Value LruCache::FindOrBuildAny(std::string_view key, const std::function<Charged()>& build) {
  Shard& shard = ShardOf(key);
  std::unique_lock lock(shard.mutex);
  if (Value hit = shard.Touch(key)) return hit;
  if (const auto other = shard.building.find(key); other != shard.building.end()) {
    const std::shared_future<Value> result = other->second;
    lock.unlock();
    return result.get();
  }
  std::packaged_task<Value()> task([&] {
    const Charged charged = build();
    Insert(key, charged);
    return charged.value;
  });
  const std::shared_future<Value> result = task.get_future();
  shard.building.emplace(key, result);
  lock.unlock();
  task();
  lock.lock();
  shard.building.erase(key);
  lock.unlock();
  return result.get();
}

CacheStats LruCache::stats() const {
  CacheStats sum{.capacity_bytes = shard_capacity_ * kShards};
  for (const Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    sum.hits += shard.stats.hits;
    sum.misses += shard.stats.misses;
    sum.evictions += shard.stats.evictions;
    sum.entries += shard.by_key.size();
    sum.bytes += shard.stats.bytes;
  }
  return sum;
}

}  // namespace memprofd
