#include <thread>

#include "tests/server/http/loopback.h"

namespace memprofd::http {
namespace {

class Jobs : public Loopback {
 protected:
  Jobs() {
    workers_["/scan"] = [this](const std::stop_token& stop) { return Hold(stop); };
    workers_["/lookup"] = [](const std::stop_token&) { return Text("found"); };
  }
};

TEST_F(Jobs, NeverWaitForAnotherClientsWorker) {
  std::vector<RawClient> clients;
  while (clients.size() < 40) clients.emplace_back(Connect()).Ask("/scan");
  ASSERT_TRUE(started_.Reaches(40));
  EXPECT_EQ(Get("/lookup").body, "found");
  EXPECT_EQ(Get("/plain").body, "/plain");
  release_.Add();
  for (RawClient& client : clients) EXPECT_EQ(client.Read().body, "released");
}

TEST_F(Jobs, AreStoppedWhenTheirClientLeaves) {
  RawClient client = Connect();
  client.Ask("/scan");
  ASSERT_TRUE(started_.Reaches(1));
  client.Close();
  EXPECT_TRUE(cancelled_.Reaches(1));
}

TEST_F(Jobs, GoOnWhenTheirClientOnlyStopsSending) {
  RawClient client = Connect();
  client.Ask("/scan").CloseSendingSide();
  ASSERT_TRUE(started_.Reaches(1));
  ASSERT_TRUE(client.ReceiveMore());  // The server has noticed, and sent the start of its answer as a probe.
  release_.Add();
  EXPECT_EQ(client.Read().body, "released");
  EXPECT_EQ(cancelled_.value(), 0);
}

TEST_F(Jobs, ExceptionsBecomeProblemsAndTheConnectionLives) {
  handlers_["/inline"] = [](const Request&) -> Response { Fail(ErrorCode::kTooLarge, "too much"); };
  workers_["/bug"] = [](const std::stop_token&) -> Response { throw std::logic_error("on purpose"); };
  workers_["/memory"] = [](const std::stop_token&) -> Response { throw std::bad_alloc(); };
  RawClient client = Connect();
  EXPECT_THAT(client.Ask("/inline").Read(), IsProblem(422, "too_large"));
  EXPECT_THAT(client.Ask("/bug").Read(), IsProblem(500, "internal"));
  EXPECT_THAT(client.Ask("/memory").Read(), IsProblem(503, "unavailable"));
}

TEST_F(Jobs, DrainingClosesIdleConnectionsAndLetsRequestsFinish) {
  RawClient idle = Connect();
  idle.Ask("/").Read();
  RawClient busy = Connect();
  busy.Ask("/scan");
  ASSERT_TRUE(started_.Reaches(1));
  const std::jthread draining([this] { server_->Drain(std::chrono::seconds(20)); });
  EXPECT_TRUE(idle.SeesEnd());
  release_.Add();
  EXPECT_EQ(busy.Read().body, "released");
  EXPECT_TRUE(busy.SeesEnd());
}

TEST_F(Jobs, AreStoppedWhenTheyOutlastTheDrain) {
  RawClient client = Connect();
  client.Ask("/scan");
  ASSERT_TRUE(started_.Reaches(1));
  server_->Drain(std::chrono::milliseconds(1));
  server_.reset();
  EXPECT_EQ(cancelled_.value(), 1);
  EXPECT_TRUE(client.SeesEnd());
}

class Streams : public Jobs {
 protected:
  Streams() {
    Serve("/pieces", [](const Sink& sink) {
      for (const char* piece : {"one ", "", "two"}) sink(piece);
    });
    Serve("/nothing", [](const Sink&) {});
    Serve("/early", [](const Sink&) { Fail(ErrorCode::kNeedsSymbols, "no names"); });
    Serve("/late", [](const Sink& sink) {
      sink("half");
      Fail(ErrorCode::kUnavailable, "on purpose");
    });
    Serve("/endless", [this](const Sink& sink) {
      const std::string piece(1 << 16, 'x');
      try {
        // Far more than sockets hold: the end is reached only if nothing holds the stream up.
        for (int i = 0; i < 4096; ++i) sink(piece);
      } catch (const Error& error) {
        if (error.code() == ErrorCode::kCancelled) cancelled_.Add();
        throw;
      }
    });
  }

  void Serve(const std::string& target, const std::function<void(const Sink&)>& write) {
    workers_[target] = [this, write](const std::stop_token&) {
      Response response{.content = std::make_shared<Content>(Content{.type = "text/plain"})};
      response.stream = [this, write](const Sink& sink) {
        started_.Add();
        write(sink);
      };
      return response;
    };
  }
};

TEST_F(Streams, AreChunkedAndLeaveTheConnectionOpen) {
  RawClient client = Connect();
  client.Ask("/pieces").Ask("/nothing").Ask("/after");
  for (const char* body : {"one two", "", "/after"}) {
    const Reply reply = client.Read();
    EXPECT_EQ(reply.body, body);
    EXPECT_TRUE(reply.is_complete);
  }
}

TEST_F(Streams, EndWithTheConnectionForHttp10) {
  const Reply reply = Connect().Send("GET /pieces HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").Read();
  EXPECT_EQ(reply.body, "one two");
  EXPECT_TRUE(reply.is_complete);
}

TEST_F(Streams, AreNotRunForHead) {
  RawClient client = Connect();
  EXPECT_EQ(client.Ask("/pieces", "", "HEAD").ReadHead().status, 200);
  EXPECT_EQ(client.Ask("/after").Read().body, "/after");
  EXPECT_EQ(started_.value(), 0);
}

TEST_F(Streams, ThatFailBeforeTheirFirstByteAreProblems) {
  EXPECT_THAT(Get("/early"), IsProblem(400, "needs_symbols"));
}

TEST_F(Streams, ThatHaveSentNothingAreStoppedWhenTheirClientLeaves) {
  workers_["/silent"] = [this](const std::stop_token& stop) {
    return Response{.content = std::make_shared<Content>(), .stream = [this, stop](const Sink&) { Hold(stop); }};
  };
  RawClient client = Connect();
  client.Ask("/silent");
  ASSERT_TRUE(started_.Reaches(1));
  client.Close();
  EXPECT_TRUE(cancelled_.Reaches(1));
}

TEST_F(Streams, ReachAClientThatHasStoppedSending) {
  Serve("/held", [this](const Sink& sink) { sink(Hold({}).content->bytes); });
  RawClient client = Connect();
  client.Ask("/held").CloseSendingSide();
  ASSERT_TRUE(started_.Reaches(2));
  ASSERT_TRUE(client.ReceiveMore());  // The server has noticed, and sent the start of its answer as a probe.
  release_.Add();
  const Reply reply = client.Read();
  EXPECT_EQ(reply.body, "released");
  EXPECT_TRUE(reply.is_complete);
}

TEST_F(Streams, ThatFailLaterNeverLookComplete) {
  EXPECT_FALSE(Get("/late").is_complete);
  EXPECT_FALSE(Connect().Send("GET /late HTTP/1.0\r\n\r\n").Read().is_complete);
}

TEST_F(Streams, WaitForSlowClientsWithoutHoldingUpJobs) {
  RawClient first = Connect();
  RawClient second = Connect();
  first.Ask("/endless");
  second.Ask("/endless");
  ASSERT_TRUE(started_.Reaches(2));
  release_.Add();
  EXPECT_EQ(Get("/scan").body, "released");
  first.Close();
  EXPECT_TRUE(cancelled_.Reaches(1));
  server_.reset();
  EXPECT_EQ(cancelled_.value(), 2);
}

TEST_F(Streams, DropAClientThatStopsReading) {
  options_.client_timeout = std::chrono::milliseconds(50);
  RawClient client = Connect();
  client.Ask("/endless");
  EXPECT_TRUE(cancelled_.Reaches(1));
  EXPECT_FALSE(client.Read().is_complete);
}

}  // namespace
}  // namespace memprofd::http
