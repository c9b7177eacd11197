#pragma once

#include <gmock/gmock.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/file/descriptor.h"
#include "server/http/server.h"

namespace memprofd::http {

struct Reply {
  int status = 0;  // Zero if the connection ended first.
  std::map<std::string, std::string> headers;
  std::string body;
  bool is_complete = false;
};

// Speaks HTTP byte by byte, so that tests can get it wrong. A wait ends after 20 seconds.
class RawClient {
 public:
  explicit RawClient(std::uint16_t port);

  RawClient& Send(std::string_view bytes);
  RawClient& Ask(std::string_view target, std::string_view headers = "", std::string_view method = "GET");
  Reply ReadHead();
  Reply Read();
  // Waits for some bytes, and keeps them for the next read.
  bool ReceiveMore();
  // Whether the server closes the connection without sending more.
  bool SeesEnd();
  void CloseSendingSide() const;
  void Close() { socket_ = Descriptor(); }

 private:
  std::optional<std::string> Take(std::size_t count);
  std::optional<std::string> TakeLine();

  Descriptor socket_;
  std::string received_;
  int error_ = 0;
};

// A number that threads raise and wait for.
class Tally {
 public:
  void Add();
  int value();
  // False if it is stopped first, or after 20 seconds.
  bool Reaches(int count, const std::stop_token& stop = {});

 private:
  std::mutex mutex_;
  std::condition_variable_any raised_;
  int value_ = 0;
};

// A server on a free loopback port. A target without a handler is echoed.
class Loopback : public testing::Test, private Service {
 protected:
  void Start();
  RawClient Connect();
  Reply Get(std::string_view target, std::string_view headers = "") { return Connect().Ask(target, headers).Read(); }
  void TearDown() override { server_.reset(); }

  static Response Text(std::string body) { return {.content = MakeContent("text/plain", std::move(body), false)}; }
  // Raises `started_`, waits for `release_`, and raises `cancelled_` if it is stopped instead.
  Response Hold(const std::stop_token& stop);

  ServerOptions options_{.threads = 2,
                         .max_connections = 100,
                         .max_header_bytes = 64 << 10,
                         .idle_timeout = std::chrono::seconds(60),
                         .client_timeout = std::chrono::seconds(60)};
  std::map<std::string, std::function<Response(const Request&)>, std::less<>> handlers_;  // On the I/O thread.
  std::map<std::string, std::function<Response(const std::stop_token&)>, std::less<>> workers_;
  Tally started_;
  Tally release_;
  Tally cancelled_;
  std::optional<Server> server_;

 private:
  std::optional<Response> HandleAtOnce(const Request& request) override;
  Response Handle(const Request& request, const std::stop_token& stop) override;
  bool IsPublic(std::string_view target) const override { return target == "/public"; }

  std::uint16_t port_ = 0;
};

MATCHER_P2(IsProblem, status, code, "") {
  *result_listener << "status " << arg.status << ", body " << arg.body;
  return arg.status == status && arg.headers.at("Content-Type") == "application/problem+json" &&
         arg.body.find(std::string(R"("code":")") + code) != std::string::npos;
}

}  // namespace memprofd::http
