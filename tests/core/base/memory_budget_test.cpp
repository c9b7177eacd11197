#include "core/base/memory_budget.h"

#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "tests/support/errors.h"

namespace memprofd {
namespace {

constexpr std::chrono::minutes kLongTimeout{5};

void AwaitWaiting(const MemoryBudget& budget, std::uint64_t count) {
  while (budget.stats().waiting != count) std::this_thread::yield();
}

TEST(MemoryBudget, CountsWhatIsHeldUntilItIsGivenBack) {
  MemoryBudget budget(800, kLongTimeout);
  {
    MemoryBudget::Reservation first = budget.Reserve(300);
    const MemoryBudget::Reservation second = budget.Reserve(50);
    EXPECT_EQ(budget.stats().used_bytes, 350U);
    first.Resize(1000);
    EXPECT_EQ(budget.stats().used_bytes, 1050U);
    EXPECT_FALSE(budget.TryReserve(1));
  }
  EXPECT_EQ(budget.stats().used_bytes, 0U);
}

TEST(MemoryBudget, SmallWorkPassesLargeWorkButLikeWorkTakesTurns) {
  MemoryBudget budget(800, kLongTimeout);
  MemoryBudget::Reservation held = budget.Reserve(400);
  auto large = std::async(std::launch::async, [&] { return budget.Reserve(400); });
  AwaitWaiting(budget, 1);
  EXPECT_TRUE(budget.TryReserve(100));
  EXPECT_FALSE(budget.TryReserve(101));  // It fits, but would keep the large one waiting for ever.
  held = {};
  const MemoryBudget::Reservation admitted = large.get();
  EXPECT_EQ(budget.stats().used_bytes, 400U);
}

TEST(MemoryBudget, WorkLargerThanAllOfItRunsAloneAndLeavesRoomForSmallWork) {
  MemoryBudget budget(800, kLongTimeout);
  const MemoryBudget::Reservation huge = budget.Reserve(1'000'000);
  EXPECT_FALSE(budget.TryReserve(400));
  EXPECT_TRUE(budget.TryReserve(100));
}

TEST(MemoryBudget, AWaitEndsWithTheTimeoutOrTheCaller) {
  MemoryBudget hasty(800, std::chrono::milliseconds(1));
  const MemoryBudget::Reservation held = hasty.Reserve(600);
  EXPECT_THAT([&] { hasty.Reserve(600); }, FailsWith(ErrorCode::kUnavailable, "work_timeout"));
  EXPECT_EQ(hasty.stats().timeouts, 1U);

  MemoryBudget unhurried(800, kLongTimeout);
  const MemoryBudget::Reservation also_held = unhurried.Reserve(600);
  const std::jthread client([&](const std::stop_token& stop) {
    EXPECT_THAT([&] { unhurried.Reserve(600, stop); }, FailsWith(ErrorCode::kCancelled, "cancelled"));
  });
  AwaitWaiting(unhurried, 1);
}

}  // namespace
}  // namespace memprofd
