#include "core/base/parallel.h"

#include <gmock/gmock.h>

#include <atomic>
#include <vector>

#include "tests/support/errors.h"

namespace memprofd {
namespace {

TEST(RunInParts, CoversEveryItemOnceWithMorePartsThanThreadsAndWhenNested) {
  std::vector<int> visits(1000);
  RunInParts(visits.size(), 9, [&](std::size_t, std::size_t first, std::size_t last) {
    RunInParts(last - first, 7, [&](std::size_t, std::size_t begin, std::size_t end) {
      for (std::size_t item = begin; item < end; ++item) ++visits[first + item];
    });
  });
  EXPECT_THAT(visits, testing::Each(1));
}

TEST(RunInParts, ThrowsWhatTheLowestPartThrewOnceAllHaveEnded) {
  std::atomic<int> ended = 0;
  const auto run = [&](std::size_t part, std::size_t, std::size_t) {
    ++ended;
    if (part >= 2) Fail(ErrorCode::kCorrupt, "part {}", part);
  };
  EXPECT_THAT([&] { RunInParts(6, 6, run); }, FailsWith(ErrorCode::kCorrupt, "part 2"));
  EXPECT_EQ(ended, 6);
}

}  // namespace
}  // namespace memprofd
