#include "server/http/connection.h"

#include <spdlog/spdlog.h>

#include <array>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include "server/http/guards.h"
#include "server/http/traffic.h"

namespace memprofd::http {
namespace {

namespace asio = boost::asio;
using SocketError = boost::system::error_code;

constexpr std::chrono::seconds kLingerTime{2};
constexpr Clock::time_point kNoDeadline = Clock::time_point::max();
constexpr std::size_t kMinReadBytes = 2048;
// How every response starts, whatever it turns out to be.
constexpr std::string_view kResponseStart = "HTTP/1.1 ";

auto AwaitInto(SocketError& error) { return asio::redirect_error(asio::use_awaitable_t<Executor>(), error); }

Task<void> RunOn(WorkerPool& workers, const std::function<void()>& work, std::optional<Error>& failure) {
  const auto submit = [&](auto handler) {
    const auto resume = std::make_shared<decltype(handler)>(std::move(handler));
    const bool is_submitted = workers.Submit([&work, &failure, resume] {
      try {
        work();
      } catch (...) {
        failure = CaughtError();
      }
      asio::post(std::move(*resume));
    });
    if (is_submitted) return;
    failure.emplace(ErrorCode::kUnavailable, "the system refuses another thread; try again shortly");
    asio::post(std::move(*resume));
  };
  const asio::use_awaitable_t<Executor> token;
  return asio::async_initiate<decltype(token), void()>(submit, token);
}

}  // namespace

Connection::Connection(Socket socket, Backend& backend, bool is_admitted)
    : socket_(std::move(socket)),
      backend_(backend),
      is_admitted_(is_admitted),
      input_(backend.options.max_header_bytes),
      timer_(socket_.get_executor(), kNoDeadline) {}

Task<void> Connection::Serve() {
  const ServerOptions& options = backend_.options;
  SocketError error;
  socket_.non_blocking(true, error);
  if (options.on_exchange) client_ = socket_.remote_endpoint(error).address().to_string();
  while (socket_.is_open()) {
    SetDeadline(Clock::now() + (is_admitted_ ? options.idle_timeout : kLingerTime));
    std::optional<RequestHead> request = TakeHead();
    for (bool is_partial = false; !request;) {
      is_idle_ = input_.size() == 0;
      if (is_draining_ && !HasUnreadInput()) co_return;
      if (!is_idle_ && is_admitted_ && !std::exchange(is_partial, true))
        SetDeadline(Clock::now() + options.client_timeout);
      const std::size_t had = input_.size();
      const auto room = input_.prepare(std::min(std::max(kMinReadBytes, had), input_.max_size() - had));
      const std::size_t count = co_await socket_.async_read_some(room, AwaitInto(error));
      is_idle_ = false;
      if (error) co_return;
      input_.commit(count);
      // A head ends with a line. Waiting for one keeps a client that drips bytes from costing a parse for each.
      if (had == 0 || input_.size() == input_.max_size() || unread().find('\n', had) != std::string_view::npos) {
        request = TakeHead();
      }
    }
    deadline_ = kNoDeadline;
    const bool is_answered = co_await Answer(*request);
    if (!is_answered) co_return;
    if (request->keep_alive && !is_draining_) continue;
    if (request->has_stray_input || HasUnreadInput()) co_await Linger();
    co_return;
  }
}

std::optional<RequestHead> Connection::TakeHead() {
  input_.consume(std::min(input_.size(), unread().find_first_not_of("\r\n")));
  if (input_.size() == 0) return std::nullopt;
  std::optional<RequestHead> head = ParseRequestHead(unread(), input_.max_size());
  if (!head) return head;
  input_.consume(head->size);
  if (!is_admitted_ && !head->refusal) {
    head->keep_alive = false;
    head->refusal = ProblemResponse(problems::kUnavailable,
                                    "too many connections are open (the setting max_connections); try again shortly");
  }
  return head;
}

// False if the response was cut.
Task<bool> Connection::Answer(RequestHead& request) {
  const Clock::time_point started = Clock::now();
  const Access& access = backend_.options.access;
  const Request asked{request.fields.target(), request.accepts_gzip()};
  probed_bytes_ = body_bytes_ = 0;
  has_begun_ = false;

  std::optional<Response> response = std::move(request.refusal);
  try {
    if (!response) response = Intercept(request, access, backend_.service);
    if (!response) response = backend_.service.HandleAtOnce(asked);
  } catch (...) {
    response = ProblemResponse(CaughtError());
  }
  if (!response) {
    const std::function<void()> work = [&] { response = backend_.service.Handle(asked, stop_.get_token()); };
    const std::optional<Error> failure = co_await OnWorker(work);
    if (failure) response = ProblemResponse(*failure);
  }

  if (request.Knows(*response)) response->status = 304;
  if (is_draining_ || (response->stream && request.is_http_10())) request.keep_alive = false;
  const bool has_body =
      request.fields.method() != beast_http::verb::head && response->status != 304 && response->content;
  bool is_whole = false;
  if (has_body && response->stream) is_whole = co_await Stream(request, *response);
  if (!has_begun_) {
    const std::string head = HeadText(request, *response, access);
    const std::string_view body = has_body ? response->content->bytes : std::string_view();
    is_whole = co_await Send(head, body);
  }

  const Exchange exchange{.client = client_,
                          .method = request.fields.method_string(),
                          .target = asked.target,
                          .route = response->route,
                          .status = is_whole || socket_.is_open() ? response->status : kClientLeftStatus,
                          .body_bytes = body_bytes_,
                          .duration = Clock::now() - started};
  CountExchange(exchange);
  if (backend_.options.on_exchange) backend_.options.on_exchange(exchange);
  co_return is_whole;
}

// The head is held back until there is a first piece, so a failure before that can still be sent: it replaces
// `response`.
Task<bool> Connection::Stream(RequestHead& request, Response& response) {
  const std::string head = HeadText(request, response, backend_.options.access);
  const bool is_chunked = IsChunked(request, response);
  // Where the body ends with the connection, only a reset tells the client that it is not whole.
  SocketError ignored;
  socket_.set_option(Socket::linger(request.is_http_10(), 0), ignored);
  const std::function<void()> work = [&] { WriteStream(head, is_chunked, response); };
  const std::optional<Error> failure = co_await OnWorker(work);
  bool is_whole = false;
  if (failure) {
    if (has_begun_ && socket_.is_open()) spdlog::warn("{} was cut short: {}", response.route, failure->what());
    response = ProblemResponse(*failure, response.route);
  } else {
    is_whole = co_await Send(head, {}, is_chunked);  // An empty chunk ends the body.
  }
  if (is_whole || !has_begun_) socket_.set_option(Socket::linger(false, 0), ignored);
  co_return is_whole;
}

// On a worker, which waits for each piece to be sent. So nothing piles up behind a slow client.
void Connection::WriteStream(std::string_view head, bool is_chunked, Response& response) {
  const Executor executor = timer_.get_executor();
  std::exchange(response.stream, nullptr)([&](std::string_view piece) {
    if (piece.empty() || asio::co_spawn(executor, Send(head, piece, is_chunked), asio::use_future).get()) return;
    Fail(ErrorCode::kCancelled, "the client has stopped reading");
  });
}

// Sends what has not yet gone of the head, and then the body or one chunk of it. False, with the connection closed, if
// the client has left or takes nothing for too long.
Task<bool> Connection::Send(std::string_view head, std::string_view body, bool is_chunk) {
  head.remove_prefix(std::exchange(has_begun_, true) ? head.size() : probed_bytes_);
  const std::string chunk_start = is_chunk ? fmt::format("{:x}\r\n", body.size()) : "";
  const std::string_view chunk_end = is_chunk ? "\r\n" : "";
  std::array<asio::const_buffer, 4> rest = {asio::buffer(head), asio::buffer(chunk_start), asio::buffer(body),
                                            asio::buffer(chunk_end)};
  SocketError error;
  while (!error && asio::buffer_size(rest) > 0) {
    std::size_t sent = socket_.write_some(rest, error);
    for (asio::const_buffer& part : rest) {
      const std::size_t count = std::min(sent, part.size());
      part += count;
      sent -= count;
    }
    if (error == asio::error::would_block) co_await AwaitWritable(error);
  }
  body_bytes_ += body.size() - rest[2].size();
  if (error) Close();
  co_return socket_.is_open();
}

Task<void> Connection::AwaitWritable(boost::system::error_code& error) {
  SetDeadline(Clock::now() + backend_.options.client_timeout);
  co_await socket_.async_wait(Socket::wait_write, AwaitInto(error));
  deadline_ = kNoDeadline;
}

// Gives what the work threw. It always waits for the work's end, so the work may refer to the caller's variables.
Task<std::optional<Error>> Connection::OnWorker(const std::function<void()>& work) {
  asio::co_spawn(socket_.get_executor(), WatchClient(shared_from_this(), finished_jobs_), asio::detached);
  std::optional<Error> failure;
  co_await RunOn(backend_.workers, work, failure);
  ++finished_jobs_;
  SocketError ignored;
  socket_.cancel(ignored);
  co_return failure;
}

// A client that has gone and one that has only closed its sending side look alike. Sending the start of the response
// tells them apart, as only the first answers with a reset.
Task<void> Connection::WatchClient(std::shared_ptr<Connection> self, std::uint64_t job) {
  Socket& socket = self->socket_;
  SocketError error = asio::error::would_block;
  while (error == asio::error::would_block && job == self->finished_jobs_) {
    co_await socket.async_wait(Socket::wait_read, AwaitInto(error));
    char next = 0;
    if (!error) socket.receive(asio::buffer(&next, 1), Socket::message_peek, error);
  }
  if (job != self->finished_jobs_) co_return;
  if (error == asio::error::eof) {
    const std::string_view probe = self->has_begun_ ? "" : kResponseStart.substr(self->probed_bytes_);
    self->probed_bytes_ += socket.write_some(asio::buffer(probe), error);
  }
  if (!error || error == asio::error::would_block) co_await socket.async_wait(Socket::wait_error, AwaitInto(error));
  if (job == self->finished_jobs_) self->Close();
}

// Closing with bytes unread resets the connection, and that can destroy the answer on its way.
Task<void> Connection::Linger() {
  SocketError error;
  socket_.shutdown(Socket::shutdown_send, error);
  SetDeadline(Clock::now() + kLingerTime);
  input_.clear();
  const auto room = input_.prepare(input_.max_size());
  while (!error) co_await socket_.async_read_some(room, AwaitInto(error));
}

bool Connection::HasUnreadInput() const {
  SocketError ignored;
  return input_.size() != 0 || socket_.available(ignored) != 0;
}

void Connection::Drain() {
  is_draining_ = true;
  SocketError ignored;
  // A read that has already completed is still delivered, so its request is not lost.
  if (is_idle_ && !HasUnreadInput()) socket_.cancel(ignored);
}

void Connection::Close() {
  stop_.request_stop();
  SocketError ignored;
  socket_.close(ignored);
  timer_.cancel();
}

void Connection::SetDeadline(Clock::time_point deadline) {
  deadline_ = deadline;
  if (deadline < timer_.expiry()) ArmTimer();
}

void Connection::ArmTimer() {
  timer_.expires_at(deadline_);
  timer_.async_wait([this, self = shared_from_this()](const SocketError& error) {
    if (error || !socket_.is_open()) return;
    if (Clock::now() >= deadline_) return Close();
    ArmTimer();
  });
}

}  // namespace memprofd::http
