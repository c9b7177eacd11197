#include <zlib.h>

#include <random>

#include "server/http/traffic.h"
#include "tests/server/http/loopback.h"

namespace memprofd::http {
namespace {

using Protocol = Loopback;

TEST_F(Protocol, OneConnectionCarriesManyRequests) {
  RawClient client = Connect();
  Reply first = client.Ask("/one").Read();
  EXPECT_EQ(first.body, "/one");
  EXPECT_EQ(first.headers["X-Content-Type-Options"], "nosniff");
  EXPECT_THAT(first.headers["Date"], testing::MatchesRegex("[A-Z].., .. [A-Z].. .... ..:..:.. GMT"));
  EXPECT_EQ(client.Ask("/two", "Connection: close\r\n").Read().body, "/two");
  EXPECT_TRUE(client.SeesEnd());
}

TEST_F(Protocol, PipelinedRequestsAreAnsweredInOrderHoweverTheyAreCut) {
  workers_["/job"] = [](const std::stop_token&) { return Text("/job"); };
  std::mt19937 random(7);
  std::vector<std::string> targets;
  std::string bytes;
  for (int i = 0; i < 200; ++i) {
    targets.push_back(random() % 3 == 0 ? "/job" : "/" + std::to_string(i));
    bytes += fmt::format("GET {} HTTP/1.1\r\nHost: localhost\r\n\r\n{}", targets.back(), i % 7 == 0 ? "\r\n" : "");
  }
  for (const std::size_t most : {1U, 60U, 100'000U}) {
    RawClient client = Connect();
    for (std::string_view rest = bytes; !rest.empty();) {
      const std::string_view piece = rest.substr(0, 1 + random() % most);
      client.Send(piece);
      rest.remove_prefix(piece.size());
    }
    for (const std::string& target : targets) ASSERT_EQ(client.Read().body, target);
  }
}

TEST_F(Protocol, Http10NeedsNoHostAndClosesUnlessAsked) {
  RawClient client = Connect();
  EXPECT_EQ(client.Send("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").Read().headers["Connection"],
            "keep-alive");
  EXPECT_EQ(client.Send("GET /b HTTP/1.0\r\n\r\n").Read().body, "/b");
  EXPECT_TRUE(client.SeesEnd());
}

TEST_F(Protocol, HeadHasTheHeadersOfGetAndNoBody) {
  RawClient client = Connect();
  Reply head = client.Ask("/same", "", "HEAD").ReadHead();
  Reply get = client.Ask("/same").Read();
  head.headers.erase("Date");
  get.headers.erase("Date");
  EXPECT_EQ(head.headers, get.headers);
}

TEST_F(Protocol, TargetsArriveAsTheyWereSent) {
  const std::string target = "/f<größe,%20T>::operator()?" + std::string(40'000, 'x');
  EXPECT_EQ(Get(target).body, target);
  EXPECT_EQ(Get("http://localhost:1/via/proxy?a=b").body, "/via/proxy?a=b");
  EXPECT_EQ(Get("http://localhost?x").body, "/?x");
  EXPECT_EQ(Get("HTTP://localhost").body, "/");
  EXPECT_EQ(Get("http://localhost?from=/a<b>").body, "/?from=/a<b>");
}

TEST_F(Protocol, ALargeBodyArrivesWhole) {
  std::string body;
  for (int i = 0; body.size() < 12 << 20; ++i) body += std::string(4001, static_cast<char>(i));
  handlers_["/large"] = [&](const Request&) { return Text(body); };
  RawClient client = Connect();
  EXPECT_TRUE(client.Ask("/large").Ask("/next").Read().body == body);
  EXPECT_EQ(client.Read().body, "/next");
}

TEST_F(Protocol, OtherMethodsAreRefusedAndTheirBodiesAreNotRequests) {
  const std::string body = "GET /smuggled HTTP/1.1\r\nHost: localhost\r\n\r\n" + std::string(2 << 20, 'x');
  for (const std::string& header :
       {fmt::format("Content-Length: {}\r\n", body.size()), std::string("Transfer-Encoding: chunked\r\n")}) {
    RawClient client = Connect();
    Reply reply = client.Ask("/", header, "POST").Send(body).Read();
    EXPECT_THAT(reply, IsProblem(405, "method_not_allowed"));
    EXPECT_EQ(reply.headers["Allow"], "GET, HEAD, OPTIONS");
    EXPECT_TRUE(client.SeesEnd());
  }
  EXPECT_EQ(Connect().Ask("/get", "Content-Length: 2\r\n").Send("{}").Read().body, "/get");
}

TEST_F(Protocol, MalformedRequestsGetAProblemAndTheEnd) {
  for (const char* bytes :
       {"\x16\x03\x01\x02", "GET /a b HTTP/1.1\r\n\r\n", "GET / HTTP/1.1\n\n", "GET / HTTP/2.0\r\n\r\n",
        "GET / HTTP/1.1\r\n\r\n", "GET x HTTP/1.0\r\n\r\n", "GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n",
        "GET / HTTP/1.0\r\nno colon\r\n\r\n", "GET / HTTP/1.0\r\nOrigin: a\r\n folded\r\n\r\n",
        "GET / HTTP/1.0\r\nContent-Length: -1\r\n\r\n", "GET / HTTP/1.0\r\nTransfer-Encoding: nonsense\r\n\r\n",
        "GET / HTTP/1.0\r\nTransfer-Encoding: chunked\r\nTransfer-Encoding: gzip\r\n\r\n"}) {
    RawClient client = Connect();
    EXPECT_THAT(client.Send(bytes).Read(), IsProblem(400, "bad_request")) << bytes;
    EXPECT_TRUE(client.SeesEnd());
  }
}

TEST_F(Protocol, AHeadMayBeAsLargeAsTheLimitAndNoLarger) {
  const std::size_t around = std::string_view("GET / HTTP/1.1\r\nHost: localhost\r\nX: \r\n\r\n").size();
  const auto ask = [&](std::size_t size) { return Get("/", "X: " + std::string(size - around, 'x') + "\r\n"); };
  EXPECT_EQ(ask(options_.max_header_bytes).status, 200);
  EXPECT_THAT(ask(options_.max_header_bytes + 1), IsProblem(431, "headers_too_large"));
  EXPECT_THAT(Get("/" + std::string(1 << 20, 'x')), IsProblem(414, "target_too_long"));
}

TEST_F(Protocol, AFieldThatBeastCannotStoreIsTooLarge) {
  options_.max_header_bytes = 1 << 20;
  EXPECT_EQ(Get("/" + std::string(100'000, 'x'), "X: " + std::string(65'000, 'x') + "\r\n").status, 200);
  EXPECT_THAT(Get("/", "X: " + std::string(66'000, 'x') + "\r\n"), IsProblem(431, "headers_too_large"));
}

TEST_F(Protocol, AHeadMayHave200Fields) {
  std::string fields;
  for (int i = 1; i < 200; ++i) fields += "X: y\r\n";
  EXPECT_EQ(Get("/", fields).status, 200);
  EXPECT_THAT(Get("/", fields + "X: y\r\n"), IsProblem(431, "headers_too_large"));
}

TEST_F(Protocol, AKnownTagGives304WithoutABody) {
  RawClient client = Connect();
  const std::string tag = client.Ask("/a").Read().headers["ETag"];
  for (const std::string& tags : {tag, "W/" + tag, "\"other\", " + tag, std::string("*"),
                                  tag + "\r\nIf-None-Match: \"other\"", "\"other\"\r\nIf-None-Match: " + tag}) {
    Reply reply = client.Ask("/a", "If-None-Match: " + tags + "\r\n").ReadHead();
    EXPECT_EQ(reply.status, 304);
    EXPECT_EQ(reply.headers["ETag"], tag);
  }
  EXPECT_EQ(client.Ask("/b", "If-None-Match: " + tag + "\r\n").Read().body, "/b");
}

TEST(MakeContent, TheTagIsXxh3OfTheBody) {
  EXPECT_EQ(MakeContent("text/plain", "", false)->etag, "\"2d06800538d394c2\"");
}

TEST_F(Protocol, GzipIsSentOnlyWhenAcceptedAndHasItsOwnTag) {
  const std::string text(5000, 'a');
  handlers_["/"] = [&](const Request& request) {
    return Response{.content = MakeContent("text/plain", text, request.accepts_gzip)};
  };
  for (const char* codings : {"identity", "gzip;q=0", "*, gzip; q=0.0", "br"}) {
    EXPECT_EQ(Get("/", fmt::format("Accept-Encoding: {}\r\n", codings)).body, text) << codings;
  }
  Reply packed = Get("/", "Accept-Encoding: br, GZIP;q=0.5\r\n");
  EXPECT_EQ(packed.headers["Content-Encoding"], "gzip");
  EXPECT_EQ(packed.headers["Vary"], "Accept-Encoding");
  EXPECT_NE(packed.headers["ETag"], Get("/").headers["ETag"]);

  std::string unpacked(text.size(), '\0');
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.body.data()),
                  .avail_in = static_cast<uInt>(packed.body.size()),
                  .next_out = reinterpret_cast<Bytef*>(unpacked.data()),
                  .avail_out = static_cast<uInt>(unpacked.size())};
  ASSERT_EQ(inflateInit2(&stream, 15 + 16), Z_OK);
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  inflateEnd(&stream);
  EXPECT_EQ(unpacked, text);
}

TEST_F(Protocol, RequestsAreCountedByRouteAndStatus) {
  workers_["/"] = [](const std::stop_token&) { return ProblemResponse(Error(ErrorCode::kNotFound, "no"), "/counted"); };
  RouteTraffic before = TrafficSoFar().routes["/counted"];
  const std::size_t bytes = Get("/").body.size() + Get("/").body.size();
  server_.reset();
  RouteTraffic after = TrafficSoFar().routes["/counted"];
  EXPECT_EQ(after.requests_by_status[404] - before.requests_by_status[404], 2U);
  EXPECT_EQ(after.body_bytes - before.body_bytes, bytes);
}

}  // namespace
}  // namespace memprofd::http
