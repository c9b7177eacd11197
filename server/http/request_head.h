#pragma once

#include <boost/beast/http/message.hpp>
#include <cstddef>
#include <optional>
#include <string_view>

#include "server/http/message.h"

namespace memprofd::http {

namespace beast_http = boost::beast::http;

struct RequestHead {
  beast_http::request_header<> fields;  // An absolute target has been split into the Host and a path.
  std::size_t size = 0;
  std::optional<Response> refusal;  // The answer, if the request is malformed or too large.
  // No route takes a body, so after one, as after a refusal, it is not known where the next request starts.
  bool has_stray_input = false;
  bool keep_alive = false;

  bool is_http_10() const { return fields.version() == 10; }
  bool accepts_gzip() const;
  // Whether the client already has this answer, so that 304 will do.
  bool Knows(const Response& response) const;
};

// Parses the head at the start of `bytes`. Nothing if more bytes are needed, and `limit` leaves room for them.
std::optional<RequestHead> ParseRequestHead(std::string_view bytes, std::size_t limit);

}  // namespace memprofd::http
