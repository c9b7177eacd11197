#pragma once

#include <string>

#include "server/http/options.h"
#include "server/http/request_head.h"

namespace memprofd::http {

// Whether the body goes in chunks. For HTTP/1.0, a stream ends with the connection instead.
inline bool IsChunked(const RequestHead& request, const Response& response) {
  return response.stream && !request.is_http_10();
}

// The status line, the headers and the empty line after them.
std::string HeadText(const RequestHead& request, const Response& response, const Access& access);

}  // namespace memprofd::http
