#include <re2/re2.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "core/base/error.h"
#include "server/lsp/backend.h"

namespace memprofd::lsp {
namespace {

using Tcp = boost::asio::ip::tcp;
using boost::system::error_code;

constexpr std::uint64_t kMaxReplyBytes = 64 << 20;
constexpr std::uint32_t kMaxReplyHeaderBytes = 64 << 10;

// One request on a connection of its own.
class RoundTrip {
 public:
  explicit RoundTrip(std::string request) : request_(std::move(request)) {
    parser_.body_limit(kMaxReplyBytes);
    parser_.header_limit(kMaxReplyHeaderBytes);
  }

  error_code Run(const std::string& host, const std::string& port, std::chrono::seconds patience,
                 const std::stop_token& stop) {
    resolver_.async_resolve(host, port, [this](error_code error, const Tcp::resolver::results_type& addresses) {
      if (Passed(error)) Connect(addresses);
    });
    const std::stop_callback on_stop(stop, [this] { io_.stop(); });
    io_.run_for(patience);
    return outcome_;
  }

  Reply TakeReply() { return {parser_.get().result_int(), std::move(parser_.get().body())}; }

 private:
  bool Passed(error_code error) {
    if (error) outcome_ = error;
    return !error;
  }

  void Connect(const Tcp::resolver::results_type& addresses) {
    boost::asio::async_connect(socket_, addresses, [this](error_code error, const Tcp::endpoint&) {
      if (Passed(error)) Send();
    });
  }

  void Send() {
    boost::asio::async_write(socket_, boost::asio::buffer(request_), [this](error_code error, std::size_t) {
      if (Passed(error)) ReceiveHeader();
    });
  }

  // Apart from the body, as Beast can miss the body limit when both arrive in one read.
  void ReceiveHeader() {
    boost::beast::http::async_read_header(socket_, buffer_, parser_, [this](error_code error, std::size_t) {
      if (Passed(error)) ReceiveBody();
    });
  }

  void ReceiveBody() {
    boost::beast::http::async_read(socket_, buffer_, parser_,
                                   [this](error_code error, std::size_t) { outcome_ = error; });
  }

  const std::string request_;
  boost::beast::flat_buffer buffer_{kMaxReplyBytes};
  boost::beast::http::response_parser<boost::beast::http::string_body> parser_;
  error_code outcome_ = boost::asio::error::timed_out;
  boost::asio::io_context io_{1};
  Tcp::resolver resolver_{io_};
  Tcp::socket socket_{io_};
};

class DaemonClient final : public Backend {
 public:
  DaemonClient(const std::string& url, std::string token) : url_(url), token_(std::move(token)) {
    if (RE2::PartialMatch(url, "(?i)^https:")) {
      Fail(ErrorCode::kBadRequest,
           "--server speaks plain http; reach the daemon through a tunnel, such as 'ssh -L 8080:localhost:8080 HOST', "
           "and give http://localhost:8080");
    }
    const RE2 form(R"((?i:http://)?((?:\[([[:xdigit:]:.]+)\]|([\w.-]+))(?::(\d{1,5}))?)((?:/[\w.~%+-]+)*)/*)");
    std::string ipv6;
    if (!RE2::FullMatch(url, form, &authority_, &ipv6, &host_, &port_, &prefix_) ||
        (!port_.empty() && std::stoi(port_) > UINT16_MAX)) {
      Fail(ErrorCode::kBadRequest, "--server '{}' is not of the form http://HOST[:PORT][/PREFIX]", url);
    }
    if (host_.empty()) host_ = ipv6;
    if (port_.empty()) port_ = "80";
  }

  Reply Ask(const std::string& target, std::chrono::seconds patience, const std::stop_token& stop) override {
    RoundTrip trip(fmt::format("GET {}{} HTTP/1.1\r\nHost: {}\r\n{}Connection: close\r\n\r\n", prefix_, target,
                               authority_, token_.empty() ? "" : "Authorization: Bearer " + token_ + "\r\n"));
    if (const error_code error = trip.Run(host_, port_, patience, stop)) {
      Fail(ErrorCode::kUnavailable, "cannot reach {} ({})", url_, error.message());
    }
    return trip.TakeReply();
  }

 private:
  const std::string url_;
  const std::string token_;
  std::string authority_;
  std::string host_;
  std::string port_;
  std::string prefix_;
};

}  // namespace

std::unique_ptr<Backend> DaemonBackend(const std::string& url, std::string token) {
  return std::make_unique<DaemonClient>(url, std::move(token));
}

}  // namespace memprofd::lsp
