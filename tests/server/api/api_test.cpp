#include "server/api/api.h"

#include <gmock/gmock.h>

#include <future>
#include <thread>

namespace memprofd {
namespace {

class Admission : public testing::Test {
 protected:
  Api& api() {
    if (!api_) api_.emplace(catalog_.emplace(settings_, Progress()), settings_);
    return *api_;
  }
  MemoryBudget::Stats budget() { return catalog_->budget().stats(); }

  MemoryBudget::Reservation TakeAllMemory() {
    api();
    MemoryBudget::Reservation all = catalog_->budget().Reserve(1);
    all.Resize(settings_.work_memory_bytes);
    return all;
  }

  std::future<http::Response> AskAside(const char* target, const std::stop_token& stop = {}) {
    return std::async(std::launch::async, [this, target, stop] { return api().Ask(target, stop); });
  }

  void AwaitWaiting(std::uint64_t count) {
    while (budget().waiting != count) std::this_thread::yield();
  }

  Settings settings_{.profiles = {"tests/fixtures/indexed/tiny-llvm22-v4-two-runs.memprofdata"}, .cache_bytes = 0};

 private:
  std::optional<Catalog> catalog_;
  std::optional<Api> api_;
};

TEST_F(Admission, IdenticalRequestsShareOneAnswerWhichIsChargedUntilTheLastHasIt) {
  MemoryBudget::Reservation all = TakeAllMemory();
  std::vector<std::future<http::Response>> asked(8);
  for (auto& one : asked) one = AskAside("/flame");
  AwaitWaiting(1);
  all = {};
  std::vector<http::Response> answers(asked.size());
  std::ranges::transform(asked, answers.begin(), [](auto& one) { return one.get(); });
  for (const http::Response& answer : answers) {
    EXPECT_EQ(answer.status, 200);
    EXPECT_EQ(answer.content, answers.front().content);
  }
  answers.resize(1);
  EXPECT_EQ(budget().used_bytes, answers.front().content->bytes.capacity());
  answers.clear();
  EXPECT_EQ(budget().used_bytes, 0U);
}

TEST_F(Admission, WhenTheFirstClientLeavesTheNextTakesOver) {
  MemoryBudget::Reservation all = TakeAllMemory();
  std::stop_source first_client;
  auto first = AskAside("/top", first_client.get_token());
  AwaitWaiting(1);
  auto second = AskAside("/top");
  first_client.request_stop();
  EXPECT_EQ(first.get().error->code(), ErrorCode::kCancelled);
  all = {};
  EXPECT_EQ(second.get().status, 200);
}

TEST_F(Admission, WithoutMemoryAllWorkGets503AndTheStatusRoutesAnswer) {
  settings_.work_timeout = std::chrono::milliseconds(1);
  const MemoryBudget::Reservation all = TakeAllMemory();
  for (const char* target :
       {"/record/main", "/records", "/data-access", "/summary", "/distribution", "/top", "/contexts", "/function/main",
        "/flame", "/export/pprof", "/export/folded", "/export/jsonl", "/export/yaml"}) {
    const http::Response response = api().Ask(target);
    EXPECT_EQ(response.status, 503) << target;
    EXPECT_THAT(response.content->bytes, testing::HasSubstr("work_memory"));
  }
  for (const char* target : {"/profiles", "/metrics", "/readyz", "/healthz", "/"}) {
    EXPECT_EQ(api().Ask(target).status, 200) << target;
  }
  EXPECT_EQ(api().Ask("/top?limit=many").status, 400);
}

TEST_F(Admission, AFloodOfOneKindLeavesTheOthersRoom) {
  settings_.max_queued = 2;
  std::vector<http::Response> exports(16 + 2);
  for (http::Response& unread : exports) EXPECT_EQ((unread = api().Ask("/export/yaml")).status, 200);
  EXPECT_EQ(api().Ask("/export/folded").status, 503);
  EXPECT_EQ(api().Ask("/summary").status, 200);
  exports.pop_back();
  EXPECT_EQ(api().Ask("/export/folded").status, 200);
}

TEST_F(Admission, AnIoThreadAnswersOnlyWhatIsCached) {
  settings_.cache_bytes = 1 << 20;
  for (const char* target : {"/record/main", "/summary", "/readyz", "/profiles"}) {
    EXPECT_FALSE(api().HandleAtOnce({target})) << target;
  }
  const http::Response made = api().Ask("/summary");
  EXPECT_EQ(api().HandleAtOnce({"/summary"}).value_or(http::Response()).content, made.content);
}

}  // namespace
}  // namespace memprofd
