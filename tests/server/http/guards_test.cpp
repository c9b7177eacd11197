#include "tests/server/http/loopback.h"

namespace memprofd::http {
namespace {

class Guards : public Loopback {
 protected:
  Reply WithHost(std::string_view host) {
    return Connect().Send(fmt::format("GET / HTTP/1.1\r\nHost: {}\r\n\r\n", host)).Read();
  }
};

TEST_F(Guards, HostsAreLocalhostAddressesAndListedNames) {
  options_.access.hosts = {"Mine.example:443"};
  for (const char* host :
       {"localhost", "LOCALHOST.:80", "app.localhost", "127.0.0.1:9", "192.0.2.1", "[::1]:8080", "mine.example:1"}) {
    EXPECT_EQ(WithHost(host).status, 200) << host;
  }
  for (const char* host :
       {"other.example", "localhost.other.example", "127.0.0.1.example", "notlocalhost", "a.mine.example"}) {
    const Reply reply = WithHost(host);
    EXPECT_THAT(reply, IsProblem(403, "forbidden_host"));
    EXPECT_THAT(reply.body, testing::HasSubstr(fmt::format("--allow-host {}", host)));
  }
  EXPECT_THAT(Get("http://other.example/"), IsProblem(403, "forbidden_host"));
  for (const char* host : {"local host", "localhost:port", "localhost/path", "user@localhost", "[::1", "a,b:1:2"}) {
    EXPECT_THAT(WithHost(host), IsProblem(400, "bad_request")) << host;
  }
}

TEST_F(Guards, TheTokenHasToMatchExactly) {
  options_.access.token = "s3cret";
  EXPECT_EQ(Get("/", "Authorization: Bearer s3cret\r\n").status, 200);
  EXPECT_EQ(Get("/", "authorization: bearer  s3cret \r\n").status, 200);
  EXPECT_EQ(Get("/public").status, 200);
  EXPECT_THAT(Get("/").headers["WWW-Authenticate"], testing::StartsWith("Bearer"));
  for (const char* given :
       {"", "Bearer", "Bearer s3cre", "Bearer s3crets3cret", "Bearer S3CRET", "Basic s3cret", "s3cret"}) {
    EXPECT_THAT(Get("/", fmt::format("Authorization: {}\r\n", given)), IsProblem(401, "unauthorized")) << given;
  }
}

TEST_F(Guards, CorsIsOffByDefault) {
  const Reply preflight = Connect().Ask("/", "Origin: http://a.example\r\n", "OPTIONS").ReadHead();
  EXPECT_EQ(preflight.status, 204);
  EXPECT_FALSE(preflight.headers.contains("Access-Control-Allow-Origin"));
  EXPECT_FALSE(Get("/", "Origin: http://a.example\r\n").headers.contains("Access-Control-Allow-Origin"));
}

TEST_F(Guards, AListedOriginIsEchoedAndItsPreflightNeedsNoToken) {
  options_.access = {.origins = {"http://a.example"}, .token = "s3cret"};
  Reply preflight =
      Connect()
          .Ask("/", "Origin: http://a.example\r\nAccess-Control-Request-Headers: authorization\r\n", "OPTIONS")
          .ReadHead();
  EXPECT_EQ(preflight.status, 204);
  EXPECT_EQ(preflight.headers["Access-Control-Allow-Headers"], "authorization");
  Reply refusal = Get("/", "Origin: http://a.example\r\n");
  EXPECT_EQ(refusal.headers["Access-Control-Allow-Origin"], "http://a.example");
  EXPECT_EQ(refusal.headers["Vary"], "Accept-Encoding, Origin");
  EXPECT_FALSE(Get("/public", "Origin: http://a.example.org\r\n").headers.contains("Access-Control-Allow-Origin"));
}

TEST_F(Guards, AConnectionOverTheLimitIsToldSoUntilAnotherCloses) {
  options_.max_connections = 1;
  options_.threads = 1;
  RawClient first = Connect();
  EXPECT_EQ(first.Ask("/").Read().status, 200);
  Reply refusal = Get("/");
  EXPECT_THAT(refusal, IsProblem(503, "unavailable"));
  EXPECT_EQ(refusal.headers["Retry-After"], "1");
  first.CloseSendingSide();
  EXPECT_TRUE(first.SeesEnd());
  EXPECT_EQ(Get("/").status, 200);
}

TEST_F(Guards, AnIdleConnectionIsClosedButNotOneThatWaitsForItsAnswer) {
  options_.idle_timeout = std::chrono::milliseconds(300);
  workers_["/held"] = [this](const std::stop_token& stop) { return Hold(stop); };
  RawClient waiting = Connect();
  waiting.Ask("/held");
  EXPECT_TRUE(Connect().SeesEnd());
  release_.Add();
  EXPECT_EQ(waiting.Read().body, "released");
  EXPECT_TRUE(waiting.SeesEnd());
}

TEST_F(Guards, AClientThatStopsSendingOrReadingIsDropped) {
  options_.client_timeout = std::chrono::milliseconds(50);
  options_.on_exchange = [this](const Exchange& exchange) {
    if (exchange.status == kClientLeftStatus) cancelled_.Add();
  };
  handlers_["/large"] = [](const Request&) { return Text(std::string(32 << 20, 'x')); };
  EXPECT_TRUE(Connect().Send("GET / HT").SeesEnd());
  RawClient client = Connect();
  client.Ask("/large");
  EXPECT_TRUE(cancelled_.Reaches(1));
  EXPECT_FALSE(client.Read().is_complete);
}

}  // namespace
}  // namespace memprofd::http
