#include "tests/server/http/loopback.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>

namespace memprofd::http {
namespace {

constexpr std::chrono::seconds kTimeout{20};

}  // namespace

RawClient::RawClient(std::uint16_t port) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
  const timeval timeout{.tv_sec = kTimeout.count()};
  const int on = 1;
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  EXPECT_EQ(connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
}

RawClient& RawClient::Send(std::string_view bytes) {
  EXPECT_EQ(send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL), std::ssize(bytes));
  return *this;
}

RawClient& RawClient::Ask(std::string_view target, std::string_view headers, std::string_view method) {
  return Send(fmt::format("{} {} HTTP/1.1\r\nHost: localhost\r\n{}\r\n", method, target, headers));
}

Reply RawClient::ReadHead() {
  Reply reply;
  const auto status_line = TakeLine();
  if (!status_line) return reply;
  EXPECT_THAT(*status_line, testing::MatchesRegex("HTTP/1\\.1 [0-9]{3} [A-Z].*"));
  reply.status = std::stoi(status_line->substr(9));
  for (auto line = TakeLine(); line && !line->empty(); line = TakeLine()) {
    const std::size_t colon = line->find(": ");
    EXPECT_TRUE(reply.headers.emplace(line->substr(0, colon), line->substr(colon + 2)).second) << *line;
  }
  return reply;
}

Reply RawClient::Read() {
  Reply reply = ReadHead();
  if (reply.headers.contains("Content-Length")) {
    const auto body = Take(std::stoul(reply.headers["Content-Length"]));
    reply.body = body.value_or("");
    reply.is_complete = body.has_value();
  } else if (reply.headers.contains("Transfer-Encoding")) {
    while (!reply.is_complete) {
      const auto size = TakeLine();
      const auto chunk = size ? Take(std::stoul(*size, nullptr, 16)) : std::nullopt;
      if (!chunk || TakeLine() != "") break;
      reply.body += *chunk;
      reply.is_complete = chunk->empty();
    }
  } else if (reply.status == 200) {
    while (ReceiveMore()) reply.body += std::exchange(received_, "");
    reply.body += std::exchange(received_, "");
    reply.is_complete = error_ == 0;
  }
  return reply;
}

bool RawClient::SeesEnd() { return received_.empty() && !ReceiveMore() && error_ != EAGAIN; }

void RawClient::CloseSendingSide() const { shutdown(socket_.get(), SHUT_WR); }

bool RawClient::ReceiveMore() {
  std::array<char, 1 << 16> block;
  const ssize_t count = recv(socket_.get(), block.data(), block.size(), 0);
  if (count < 0) error_ = errno;
  if (count > 0) received_.append(block.data(), static_cast<std::size_t>(count));
  return count > 0;
}

std::optional<std::string> RawClient::Take(std::size_t count) {
  while (received_.size() < count) {
    if (!ReceiveMore()) return std::nullopt;
  }
  std::string taken = received_.substr(0, count);
  received_.erase(0, count);
  return taken;
}

std::optional<std::string> RawClient::TakeLine() {
  while (received_.find("\r\n") == std::string::npos) {
    if (!ReceiveMore()) return std::nullopt;
  }
  auto line = Take(received_.find("\r\n"));
  received_.erase(0, 2);
  return line;
}

void Tally::Add() {
  const std::scoped_lock lock(mutex_);
  ++value_;
  raised_.notify_all();
}

int Tally::value() {
  const std::scoped_lock lock(mutex_);
  return value_;
}

bool Tally::Reaches(int count, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  return raised_.wait_for(lock, stop, kTimeout, [&] { return value_ >= count; });
}

void Loopback::Start() {
  Listener listener = Listen("127.0.0.1", 0);
  port_ = static_cast<std::uint16_t>(std::stoi(listener.url.substr(listener.url.rfind(':') + 1)));
  server_.emplace(std::move(listener), options_, static_cast<Service&>(*this));
}

RawClient Loopback::Connect() {
  if (!server_) Start();
  return RawClient(port_);
}

Response Loopback::Hold(const std::stop_token& stop) {
  started_.Add();
  if (!release_.Reaches(1, stop) && stop.stop_requested()) cancelled_.Add();
  return Text("released");
}

std::optional<Response> Loopback::HandleAtOnce(const Request& request) {
  if (workers_.contains(request.target)) return std::nullopt;
  const auto handler = handlers_.find(request.target);
  if (handler == handlers_.end()) return Text(std::string(request.target));
  return handler->second(request);
}

Response Loopback::Handle(const Request& request, const std::stop_token& stop) {
  return workers_.find(request.target)->second(stop);
}

}  // namespace memprofd::http
