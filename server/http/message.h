#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <variant>

#include "proto-json/answers/problem.h"

// What the sockets and the routes know of each other. Nothing here needs Asio or Beast.
namespace memprofd::http {

// A GET or HEAD that has passed the guards. The view is valid during `Service::Handle` only.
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

// Takes the next piece of a streamed body. Blocks while the client is behind; throws kCancelled once it is gone.
using BodySink = std::function<void(std::string_view)>;

struct Response {
  int status = 200;
  std::string_view route = "other";  // The route's pattern, a literal. It labels metrics.
  std::shared_ptr<const Content> content;
  std::string headers;  // More header lines, each ending in CRLF.
  // When set, this writes the body on a worker, and `content` gives only the type. If it throws, the connection
  // is cut so that the body cannot pass for complete.
  std::function<void(const BodySink&, const std::stop_token&)> stream;
};

Response ProblemResponse(const ProblemKind& kind, std::string_view detail);
Response ProblemResponse(const Error& error);
// For use in a catch block. Anything but an Error or lack of memory is a bug of ours, and is logged.
Response CaughtProblem();

// Each lane has its own workers and queue, so that a look-up never waits behind passes over a whole profile.
enum class Lane { kLookup, kScan };

// Work too slow for an I/O thread. The token is stopped when the client goes away or the server ends.
struct Job {
  Lane lane = Lane::kLookup;
  std::string_view route;
  std::function<Response(const std::stop_token&)> run;
};

using Outcome = std::variant<Response, Job>;

class Service {
 public:
  virtual ~Service() = default;
  // Called on I/O threads, several at once. It must not wait.
  virtual Outcome Handle(const Request& request) = 0;
  // Whether a target is served without the bearer token.
  virtual bool IsPublic(std::string_view target) const = 0;
};

}  // namespace memprofd::http
