#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/sink.h"
#include "proto-json/answers/problem.h"

// What the sockets and the routes know of each other. Nothing here needs Asio or Beast.
namespace memprofd::http {

// A GET or HEAD that has passed the guards. The view is valid during the service's call only.
struct Request {
  std::string_view target;
  bool accepts_gzip = false;
};

// A finished body. It is immutable, so the cache and any number of connections can share it.
struct Content {
  std::string_view type;  // A literal.
  std::string bytes;
  std::string etag;  // With its quotes; empty for none.
  bool is_gzipped = false;
};

// Hashes the body for its ETag, and compresses it if `may_gzip` and that pays.
std::shared_ptr<const Content> MakeContent(std::string_view type, std::string bytes, bool may_gzip);

using Headers = std::vector<std::pair<std::string_view, std::string>>;  // The names are literals.

struct Response {
  int status = 200;
  std::string_view route = "other";  // The route's pattern, a literal. It labels metrics.
  std::shared_ptr<const Content> content;
  Headers headers;
  // When set, this writes the body on a worker, and `content` gives only the type. The sink blocks while the client
  // is behind, and throws kCancelled once it is gone. A body that fails midway cannot pass for complete.
  std::function<void(const Sink&)> stream;
  std::shared_ptr<const void> charge;  // What the body takes of a budget, until the client has it.
  std::optional<Error> error;          // What a problem document was made from.
};

Response ProblemResponse(const ProblemKind& kind, std::string_view detail, Headers headers = {});
Response ProblemResponse(const Error& error, std::string_view route = "other");
// For use in a catch block. Anything but an Error or lack of memory is a bug of ours, and is logged.
Error CaughtError();

class Service {
 public:
  virtual ~Service() = default;
  // Called on I/O threads, several at once, so it must neither wait nor work. `nullopt` passes the request on to
  // `Handle`.
  virtual std::optional<Response> HandleAtOnce(const Request& request) = 0;
  // Has a thread to itself. The token is stopped when the client goes away or the server ends.
  virtual Response Handle(const Request& request, const std::stop_token& stop) = 0;
  // Whether a target is served without the bearer token.
  virtual bool IsPublic(std::string_view target) const = 0;
};

}  // namespace memprofd::http
