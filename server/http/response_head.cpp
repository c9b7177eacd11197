#include "server/http/response_head.h"

#include <fmt/chrono.h>
#include <fmt/compile.h>

#include <ctime>

#include "server/http/guards.h"

namespace memprofd::http {
namespace {

// Made once a second.
std::string_view DateText() {
  thread_local std::time_t made_at = 0;
  thread_local std::string text;
  if (const std::time_t now = std::time(nullptr); now != made_at) {
    made_at = now;
    text = fmt::format("{:%a, %d %b %Y %T} GMT", fmt::gmtime(now));
  }
  return text;
}

}  // namespace

// Beast's serializer would add a fifth to the processor time of a cached answer.
std::string HeadText(const RequestHead& request, const Response& response, const Access& access) {
  fmt::memory_buffer head;
  const auto add = [&](std::string_view name, const auto& value) {
    fmt::format_to(fmt::appender(head), FMT_COMPILE("{}: {}\r\n"), name, value);
  };
  const std::string_view reason = beast_http::obsolete_reason(static_cast<beast_http::status>(response.status));
  fmt::format_to(fmt::appender(head), FMT_COMPILE("HTTP/1.1 {} {}\r\n"), response.status, reason);
  add("Date", DateText());
  add("X-Content-Type-Options", "nosniff");
  if (const Content* content = response.content.get()) {
    if (response.status != 304) {
      add("Content-Type", content->type);
      if (content->is_gzipped) add("Content-Encoding", "gzip");
      if (!response.stream) add("Content-Length", content->bytes.size());
      if (IsChunked(request, response)) add("Transfer-Encoding", "chunked");
    }
    if (!content->etag.empty()) add("ETag", content->etag);
  }
  add("Vary", access.origins.empty() ? "Accept-Encoding" : "Accept-Encoding, Origin");
  if (IsAllowedOrigin(request, access)) {
    add("Access-Control-Allow-Origin", std::string_view(request.fields[beast_http::field::origin]));
    add("Access-Control-Expose-Headers", "ETag, Retry-After, Content-Disposition, Memprofd-Warning");
  }
  if (response.status == 503) add("Retry-After", 1);
  if (!request.keep_alive || request.is_http_10()) add("Connection", request.keep_alive ? "keep-alive" : "close");
  for (const auto& [name, value] : response.headers) add(name, value);
  head.append(std::string_view("\r\n"));
  return fmt::to_string(head);
}

}  // namespace memprofd::http
