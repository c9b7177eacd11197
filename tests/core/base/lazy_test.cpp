#include "core/base/lazy.h"

#include <gmock/gmock.h>

#include <latch>
#include <thread>

#include "tests/support/errors.h"

namespace memprofd {
namespace {

TEST(Lazy, OthersWaitForTheOneBuildOrGiveUp) {
  const Lazy<int> lazy;
  std::latch started(1);
  std::latch may_end(1);
  const std::jthread builder([&] {
    lazy.Get([&] {
      started.count_down();
      may_end.wait();
      return 1;
    });
  });
  started.wait();
  const auto build_again = [] { return 2; };
  const std::jthread waiter([&] { EXPECT_EQ(lazy.Get(build_again), 1); });
  std::stop_source client;
  const std::jthread leaver([&] { client.request_stop(); });
  EXPECT_THAT([&] { lazy.Get(build_again, client.get_token()); }, FailsWith(ErrorCode::kCancelled, "cancelled"));
  EXPECT_EQ(lazy.Peek(), nullptr);
  may_end.count_down();
  EXPECT_EQ(lazy.Get(build_again), 1);
  EXPECT_THAT(lazy.Peek(), testing::Pointee(1));
}

TEST(Lazy, KeepsOnlyAFailureThatWouldComeAgain) {
  const Lazy<int> lazy;
  for (const ErrorCode code : {ErrorCode::kCancelled, ErrorCode::kUnavailable}) {
    EXPECT_THAT([&] { lazy.Get([&]() -> int { Fail(code, "passing"); }); }, FailsWith(code, "passing"));
  }
  EXPECT_THROW(lazy.Get([]() -> int { throw std::bad_alloc(); }), std::bad_alloc);
  EXPECT_THROW(lazy.Get([]() -> int { Fail(ErrorCode::kCorrupt, "lasting"); }), Error);
  for (int again = 0; again < 2; ++again) {
    EXPECT_THAT([&] { lazy.Get([] { return 1; }); }, FailsWith(ErrorCode::kCorrupt, "lasting"));
  }
}

TEST(LazyByKey, AValueIsSharedWhileAnyoneHoldsIt) {
  LazyByKey<int> values;
  int builds = 0;
  const auto build = [&] { return ++builds; };
  std::shared_ptr<const int> held = values.Get("a", build);
  EXPECT_EQ(values.Get("a", build), held);
  EXPECT_EQ(*values.Get("b", build), 2);
  held.reset();
  EXPECT_EQ(*values.Get("a", build), 3);
}

}  // namespace
}  // namespace memprofd
