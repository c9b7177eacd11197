#include "core/base/lru_cache.h"

#include <malloc.h>

#include <utility>

namespace memprofd {
namespace {

// The list node, the map node, the value's control block and the allocator's headers.
constexpr std::uint64_t kEntryOverheadBytes = 320;
constexpr std::uint64_t kEvictedBytesPerTrim = 4 << 20;

}  // namespace

LruCache::Value LruCache::FindAny(std::string_view key) {
  Shard& shard = ShardOf(key);
  const Lock lock(shard.mutex);
  const auto found = shard.by_key.find(key);
  if (found == shard.by_key.end()) {
    ++shard.stats.misses;
    return nullptr;
  }
  ++shard.stats.hits;
  shard.by_recency.splice(shard.by_recency.begin(), shard.by_recency, found->second);
  return found->second->charged.value;
}

void LruCache::Shard::Evict(std::list<Entry>::iterator entry, std::list<Entry>& evicted) {
  stats.bytes -= entry->charged.bytes;
  ++stats.evictions;
  by_key.erase(entry->key);
  evicted.splice(evicted.end(), by_recency, entry);
}

void LruCache::Insert(std::string_view key, Charged charged) {
  charged.bytes += key.size() + kEntryOverheadBytes;
  if (charged.bytes > shard_capacity_) return;
  Shard& shard = ShardOf(key);
  std::list<Entry> evicted;
  {
    const Lock lock(shard.mutex);
    if (const auto old = shard.by_key.find(key); old != shard.by_key.end()) shard.Evict(old->second, evicted);
    while (shard.stats.bytes + charged.bytes > shard_capacity_) shard.Evict(std::prev(shard.by_recency.end()), evicted);
    shard.by_recency.push_front({std::string(key), std::move(charged)});
    shard.stats.bytes += shard.by_recency.front().charged.bytes;
    shard.by_key.emplace(shard.by_recency.front().key, shard.by_recency.begin());
  }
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

LruCache::Value LruCache::FindOrBuildAny(std::string_view key, const std::function<Charged()>& build,
                                         const std::stop_token& stop) {
  const auto find_or_build = [&] {
    if (Value hit = FindAny(key)) return hit;
    Charged charged = build();
    Insert(key, charged);
    return std::move(charged.value);
  };
  return *building_.Get(std::string(key), find_or_build, stop);
}

CacheStats LruCache::stats() const {
  CacheStats sum{.capacity_bytes = shard_capacity_ * kShards};
  for (const Shard& shard : shards_) {
    const Lock lock(shard.mutex);
    sum.hits += shard.stats.hits;
    sum.misses += shard.stats.misses;
    sum.evictions += shard.stats.evictions;
    sum.entries += shard.by_key.size();
    sum.bytes += shard.stats.bytes;
  }
  return sum;
}

}  // namespace memprofd
