#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <boost/url/parse.hpp>
#include <exception>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/base/text.h"
#include "server/lsp/backend.h"

namespace memprofd::lsp {
namespace {

namespace asio = boost::asio;
namespace wire = boost::beast::http;

constexpr std::uint64_t kMaxReplyBytes = 64 << 20;
constexpr std::uint32_t kMaxReplyHeaderBytes = 64 << 10;

class DaemonClient final : public Backend {
 public:
  DaemonClient(const std::string& url, std::string token) : url_(url), token_(std::move(token)) {
    std::string with_scheme = url.find("://") == std::string::npos ? "http://" + url : url;
    // Boost 1.81 refuses a name that starts like an IPv4 address, unless its first digit is written as an escape.
    const std::size_t host_at = with_scheme.find("://") + 3;
    if (with_scheme[host_at] >= '0' && with_scheme[host_at] <= '9') with_scheme.insert(host_at, "%3");
    const auto parts = boost::urls::parse_absolute_uri(with_scheme);
    if (parts && parts->scheme_id() == boost::urls::scheme::https) {
      Fail(ErrorCode::kBadRequest,
           "--server speaks plain http; reach the daemon through a tunnel, such as 'ssh -L 8080:localhost:8080 HOST', "
           "and give http://localhost:8080");
    }
    if (parts && parts->has_port()) port_ = parts->port();
    if (!parts || parts->scheme_id() != boost::urls::scheme::http || parts->encoded_host().empty() ||
        parts->has_userinfo() || parts->has_query() || !ParseWhole<std::uint16_t>(port_) ||
        ReplaceUnprintable(parts->host(), '?') != parts->host()) {
      Fail(ErrorCode::kBadRequest, "--server '{}' is not of the form http://HOST[:PORT][/PREFIX]", url);
    }
    authority_ = parts->host() + (parts->has_port() ? ":" + port_ : "");
    host_ = parts->host_address();
    prefix_ = parts->encoded_path();
    prefix_.erase(prefix_.find_last_not_of('/') + 1);
  }

  Reply Ask(const std::string& target, std::chrono::seconds timeout, const std::stop_token& stop) override {
    std::optional<Reply> reply;
    asio::io_context io{1};
    asio::co_spawn(io, RoundTrip(prefix_ + target), [&reply](const std::exception_ptr& failure, Reply received) {
      if (failure) std::rethrow_exception(failure);
      reply = std::move(received);
    });
    const std::stop_callback on_stop(stop, [&io] { io.stop(); });
    boost::system::error_code cause = asio::error::timed_out;
    try {
      io.run_for(timeout);
    } catch (const boost::system::system_error& error) {
      cause = error.code();
    }
    if (!reply) Fail(ErrorCode::kUnavailable, "cannot reach {} ({})", url_, cause.message());
    return std::move(*reply);
  }

 private:
  // One request on a connection of its own.
  asio::awaitable<Reply> RoundTrip(std::string target) const {  // NOLINT(performance-unnecessary-value-param)
    wire::request<wire::empty_body> request(wire::verb::get, target, 11);
    request.set(wire::field::host, authority_);
    if (!token_.empty()) request.set(wire::field::authorization, "Bearer " + token_);
    request.keep_alive(false);

    const auto executor = co_await asio::this_coro::executor;
    asio::ip::tcp::resolver resolver(executor);
    asio::ip::tcp::socket socket(executor);
    const auto addresses = co_await resolver.async_resolve(host_, port_, asio::use_awaitable);
    co_await asio::async_connect(socket, addresses, asio::use_awaitable);
    co_await wire::async_write(socket, request, asio::use_awaitable);

    boost::beast::flat_buffer buffer(kMaxReplyBytes);
    wire::response_parser<wire::string_body> parser;
    parser.body_limit(kMaxReplyBytes);
    parser.header_limit(kMaxReplyHeaderBytes);
    // Apart from the body, as Beast can miss the body limit when both arrive in one read.
    co_await wire::async_read_header(socket, buffer, parser, asio::use_awaitable);
    co_await wire::async_read(socket, buffer, parser, asio::use_awaitable);
    Reply reply{parser.get().result_int(), std::move(parser.get().body())};
    co_return reply;
  }

  const std::string url_;
  const std::string token_;
  std::string authority_;
  std::string host_;
  std::string port_ = "80";
  std::string prefix_;
};

}  // namespace

std::unique_ptr<Backend> DaemonBackend(const std::string& url, std::string token) {
  return std::make_unique<DaemonClient>(url, std::move(token));
}

}  // namespace memprofd::lsp
