#include "core/base/lru_cache.h"

#include <gmock/gmock.h>

#include <thread>

#include "tests/support/errors.h"

namespace memprofd {
namespace {

constexpr std::uint64_t kValueBytes = 100'000;
// Each shard has room for three values with their keys and bookkeeping, but not for four.
constexpr std::uint64_t kThreeInEachShard = LruCache::kShards * 350'000;

LruCache::Charged ChargedNumber(int number, std::uint64_t bytes = kValueBytes) {
  return {std::make_shared<const int>(number), bytes};
}

// Keys that compete for one shard, found by which of them push out the first.
std::vector<std::string> RivalKeys(std::size_t count) {
  std::vector<std::string> keys = {"first"};
  for (int i = 0; keys.size() < count; ++i) {
    LruCache cache(kThreeInEachShard);
    for (const std::string& key : {keys[0], std::to_string(i)}) cache.Insert(key, ChargedNumber(0, 3 * kValueBytes));
    if (cache.Find<int>(keys[0]) == nullptr) keys.push_back(std::to_string(i));
  }
  return keys;
}

TEST(LruCache, EvictsWhatWasUsedLongestAgo) {
  const std::vector<std::string> keys = RivalKeys(5);
  LruCache cache(kThreeInEachShard);
  for (int i = 0; i < 3; ++i) cache.Insert(keys[i], ChargedNumber(i));
  const std::shared_ptr<const int> in_use = cache.Find<int>(keys[0]);
  cache.Insert(keys[3], ChargedNumber(3));
  EXPECT_EQ(cache.Find<int>(keys[1]), nullptr);
  EXPECT_THAT(cache.Find<int>(keys[2]), testing::Pointee(2));

  cache.Insert(keys[4], ChargedNumber(4, 2 * kValueBytes));
  EXPECT_EQ(cache.Find<int>(keys[0]), nullptr);
  EXPECT_EQ(cache.Find<int>(keys[3]), nullptr);
  EXPECT_THAT(cache.Find<int>(keys[2]), testing::Pointee(2));
  EXPECT_EQ(*in_use, 0);
  EXPECT_EQ(cache.stats().evictions, 3);
}

TEST(LruCache, ChargesValuesAndKeysAndStaysWithinItsBudget) {
  LruCache cache(kThreeInEachShard);
  cache.Insert("key", ChargedNumber(1));
  const std::uint64_t charged = cache.stats().bytes;
  EXPECT_GT(charged, kValueBytes);
  cache.Insert("key", ChargedNumber(2, kValueBytes + 7));
  EXPECT_EQ(cache.stats().bytes, charged + 7);
  EXPECT_THAT(cache.Find<int>("key"), testing::Pointee(2));

  for (int i = 0; i < 1000; ++i) cache.Insert(std::string(kValueBytes, 'k') + std::to_string(i), ChargedNumber(i, 0));
  EXPECT_EQ(cache.stats().entries, 3 * LruCache::kShards);
  EXPECT_LE(cache.stats().bytes, kThreeInEachShard);
}

TEST(LruCache, WhatDoesNotFitIsBuiltButNotKept) {
  for (const std::uint64_t capacity : {std::uint64_t{0}, LruCache::kShards * kValueBytes}) {
    LruCache cache(capacity);
    int builds = 0;
    for (const int expected : {1, 2}) {
      EXPECT_EQ(*cache.FindOrBuild<int>("key", [&] { return ChargedNumber(++builds); }), expected);
    }
    EXPECT_EQ(cache.stats().bytes, 0);
  }
}

TEST(LruCache, ConcurrentMissesShareOneBuild) {
  constexpr int kCallers = 8;
  LruCache cache(kThreeInEachShard);
  std::atomic<int> arrived = 0;
  std::atomic<int> builds = 0;
  const auto build = [&] {
    while (arrived < kCallers) std::this_thread::yield();
    return ChargedNumber(++builds);
  };
  std::vector<std::jthread> callers(kCallers);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      ++arrived;
      EXPECT_EQ(*cache.FindOrBuild<int>("key", build), 1);
    });
  }
  callers.clear();
  EXPECT_EQ(builds, 1);
}

TEST(LruCache, AFailedBuildIsNotKept) {
  LruCache cache(kThreeInEachShard);
  const auto fail = []() -> LruCache::Charged { Fail(ErrorCode::kCorrupt, "torn"); };
  EXPECT_THAT([&] { cache.FindOrBuild<int>("key", fail); }, FailsWith(ErrorCode::kCorrupt, "torn"));
  EXPECT_EQ(*cache.FindOrBuild<int>("key", [] { return ChargedNumber(1); }), 1);
  EXPECT_EQ(*cache.FindOrBuild<int>("key", fail), 1);
}

}  // namespace
}  // namespace memprofd
