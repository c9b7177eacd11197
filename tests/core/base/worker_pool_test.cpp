#include "core/base/worker_pool.h"

#include <gmock/gmock.h>

#include <latch>
#include <vector>

namespace memprofd {
namespace {

TEST(WorkerPool, GivesEachTaskAThreadUpToItsLimit) {
  constexpr int kTasks = 8;
  std::latch together(kTasks + 1);
  WorkerPool pool("test", kTasks);
  for (int i = 0; i < kTasks; ++i) EXPECT_TRUE(pool.Submit([&] { together.arrive_and_wait(); }));
  together.arrive_and_wait();
}

TEST(WorkerPool, RunsWhatIsQueuedInOrderBeforeItEnds) {
  std::vector<int> order;
  WorkerPool pool("test", 1);
  for (int i = 0; i < 4; ++i) pool.Submit([&order, i] { order.push_back(i); });
  pool.Finish();
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2, 3));
  EXPECT_FALSE(pool.Submit([] {}));
}

}  // namespace
}  // namespace memprofd
