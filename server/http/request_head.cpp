#include "server/http/request_head.h"

#include <algorithm>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <boost/range/iterator_range_core.hpp>
#include <boost/url/authority_view.hpp>
#include <limits>

namespace memprofd::http {
namespace {

using beast_http::field;
using boost::beast::iequals;

constexpr int kMaxHeaderFields = 200;

// Proxies may send "http://host/path", whose host then replaces the header's. The rest is left to the routes, which
// take more characters than a URL may have.
void SplitAbsoluteTarget(beast_http::request_header<>& fields) {
  const std::string target = fields.target();
  const std::size_t scheme_end = target.find("://");
  const std::string_view scheme = std::string_view(target).substr(0, scheme_end);
  if (scheme_end == std::string::npos || !(iequals(scheme, "http") || iequals(scheme, "https"))) return;
  const std::size_t host_end = std::min(target.size(), target.find_first_of("/?", scheme_end + 3));
  fields.set(field::host, target.substr(scheme_end + 3, host_end - scheme_end - 3));
  fields.target((target[host_end] == '/' ? "" : "/") + target.substr(host_end));
}

bool IsHostAndPort(std::string_view text) {
  if (text.find('@') != std::string_view::npos) return false;
  // Boost 1.81 refuses a name that starts like an address, such as 10.0.0.1.example, unless a letter precedes it.
  return boost::urls::parse_authority(text) || boost::urls::parse_authority('a' + std::string(text));
}

// Beast holds names and values of up to 64 KiB. For a longer one, older releases throw std::length_error and newer
// ones return these codes. It is a template so that it compiles where they are not defined.
template <typename Code = beast_http::error>
bool IsFieldTooLarge([[maybe_unused]] const boost::beast::error_code& error) {
  if constexpr (requires { Code::header_field_value_too_large; }) {
    return error == Code::header_field_name_too_large || error == Code::header_field_value_too_large;
  }
  return false;
}

std::string_view SyntaxProblem(const boost::beast::error_code& error) {
  if (error == beast_http::error::bad_method) {
    return "this is not an HTTP request; the server speaks plain HTTP/1.1, without TLS";
  }
  if (error == beast_http::error::bad_target || error == beast_http::error::bad_version) {
    return "the first line has to be 'METHOD TARGET HTTP/1.1' and CRLF; write a space in the target as %20";
  }
  return "a header is malformed";
}

// What Beast lets pass and RFC 9112 does not. Empty if nothing is wrong.
std::string_view MeaningProblem(std::string_view bytes, RequestHead& head) {
  beast_http::request_header<>& fields = head.fields;
  const auto is_fold = [](char before, char letter) { return before == '\n' && (letter == ' ' || letter == '\t'); };
  if (std::ranges::adjacent_find(bytes, is_fold) != bytes.end()) return "a header is folded; send it on one line";
  const std::size_t hosts = fields.count(field::host);
  if (hosts > 1 || (hosts == 0 && !head.is_http_10())) return "send one Host header";
  if (!fields.target().starts_with('/')) SplitAbsoluteTarget(fields);
  if (!IsHostAndPort(fields[field::host])) return "the Host has to be a name or an address, and may have a port";
  const beast_http::verb method = fields.method();
  if (!fields.target().starts_with('/') && method != beast_http::verb::options && method != beast_http::verb::connect) {
    return "the target has to start with a slash";
  }
  for (const auto& coding : boost::make_iterator_range(fields.equal_range(field::transfer_encoding))) {
    if (!iequals(coding.value(), "chunked")) return "the Transfer-Encoding is not known; no route takes a body";
  }
  return {};
}

Response TooLarge(std::string_view bytes, std::size_t limit) {
  return ProblemResponse(
      bytes.find('\n') == std::string_view::npos ? problems::kTargetTooLong : problems::kHeadersTooLarge,
      fmt::format("a request may have {} headers of under 64 KiB each, and {} bytes with its target (the setting "
                  "max_header_size)",
                  kMaxHeaderFields, limit));
}

}  // namespace

bool RequestHead::accepts_gzip() const {
  bool accepts_any = false;
  for (const auto& line : boost::make_iterator_range(fields.equal_range(field::accept_encoding))) {
    for (const auto& [name, weights] : beast_http::ext_list(line.value())) {
      const bool is_refused = std::any_of(weights.begin(), weights.end(), [](const auto& weight) {
        return weight.second.find_first_of("123456789") == std::string_view::npos;
      });
      if (iequals(name, "gzip")) return !is_refused;
      if (name == "*") accepts_any = !is_refused;
    }
  }
  return accepts_any;
}

bool RequestHead::Knows(const Response& response) const {
  if (response.status != 200 || !response.content || response.content->etag.empty()) return false;
  // The tag has its quotes, so it is found in a list, and after the W/ of a proxy that compressed the body.
  const auto [first, last] = fields.equal_range(field::if_none_match);
  return std::any_of(first, last, [&](const auto& line) {
    return line.value() == "*" || line.value().find(response.content->etag) != std::string_view::npos;
  });
}

std::optional<RequestHead> ParseRequestHead(std::string_view bytes, std::size_t limit) {
  beast_http::request_parser<beast_http::empty_body> parser;
  parser.header_limit(std::numeric_limits<std::uint32_t>::max());  // Beast's applies to each part alone.
  parser.skip(true);
  boost::beast::error_code error;
  std::size_t size = 0;
  try {
    size = parser.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
  } catch (const std::length_error&) {
    error = beast_http::error::header_limit;
  }
  if (IsFieldTooLarge(error) || std::distance(parser.get().begin(), parser.get().end()) > kMaxHeaderFields) {
    error = beast_http::error::header_limit;
  }
  if (error == beast_http::error::need_more && bytes.size() < limit) return std::nullopt;

  RequestHead head{.fields = std::move(parser.get().base()), .size = size};
  if (error == beast_http::error::need_more || error == beast_http::error::header_limit) {
    head.refusal = TooLarge(bytes, limit);
  } else if (const auto problem = error ? SyntaxProblem(error) : MeaningProblem(bytes.substr(0, size), head);
             !problem.empty()) {
    head.refusal = ProblemResponse(problems::kBadRequest, problem);
  }
  head.has_stray_input = head.refusal || parser.chunked() || parser.content_length().value_or(0) != 0;
  head.keep_alive = !head.has_stray_input && parser.keep_alive();
  return head;
}

}  // namespace memprofd::http
