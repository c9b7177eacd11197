#include "server/http/response_head.h"

#include <fmt/chrono.h>

#include <boost/beast/http/write.hpp>
#include <ctime>
#include <map>
#include <sstream>
#include <tuple>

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

ResponseMessage MessageFor(const RequestHead& request, const Response& response, const Access& access) {
  using beast_http::field;
  ResponseMessage message(static_cast<beast_http::status>(response.status), 11);
  message.insert(field::date, DateText());
  message.insert("X-Content-Type-Options", "nosniff");
  if (const Content* content = response.content.get()) {
    if (response.status != 304) {
      message.insert(field::content_type, content->type);
      if (content->is_gzipped) message.insert(field::content_encoding, "gzip");
      if (!response.stream) message.content_length(content->bytes.size());
      if (response.stream && !request.is_http_10()) message.chunked(true);
    }
    if (!content->etag.empty()) message.insert(field::etag, content->etag);
  }
  message.insert(field::vary, access.origins.empty() ? "Accept-Encoding" : "Accept-Encoding, Origin");
  if (IsAllowedOrigin(request, access)) {
    message.insert(field::access_control_allow_origin, request.fields[field::origin]);
    message.insert(field::access_control_expose_headers, "ETag, Retry-After, Content-Disposition, Memprofd-Warning");
  }
  if (response.status == 503) message.insert(field::retry_after, "1");
  if (!request.keep_alive || request.is_http_10()) {
    message.insert(field::connection, request.keep_alive ? "keep-alive" : "close");
  }
  for (const auto& [name, value] : response.headers) message.insert(name, value);
  return message;
}

// Building and serialising the fields is a fifth of the work for a cached answer, so a thread keeps the usual heads
// until their date changes.
std::string HeadText(const RequestHead& request, const Response& response, const Access& access) {
  constexpr std::size_t kMaxKept = 1024;
  const auto serialise = [&] {
    std::ostringstream text;
    text << MessageFor(request, response, access).base();
    return std::move(text).str();
  };
  const Content* content = response.content.get();
  const bool is_usual = response.status == 200 && content != nullptr && !content->etag.empty() && !response.stream &&
                        response.headers.empty() && request.keep_alive && !request.is_http_10() &&
                        !IsAllowedOrigin(request, access);
  if (!is_usual) return serialise();
  thread_local std::string date;
  thread_local std::map<std::tuple<std::string, std::string, bool>, std::string, std::less<>> kept;
  if (date != DateText() || kept.size() == kMaxKept) {
    date = DateText();
    kept.clear();
  }
  const std::tuple<std::string_view, std::string_view, bool> key(content->etag, content->type, content->is_gzipped);
  const auto found = kept.find(key);
  return found != kept.end() ? found->second : kept.emplace(key, serialise()).first->second;
}

}  // namespace memprofd::http
