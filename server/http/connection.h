#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>

#include "core/base/worker_pool.h"
#include "server/http/response_head.h"

// Private to this directory.
namespace memprofd::http {

// Naming the executor spares every operation the type-erased default.
using Executor = boost::asio::io_context::executor_type;
using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, Executor>;
using Clock = std::chrono::steady_clock;
using Timer = boost::asio::basic_waitable_timer<Clock, boost::asio::wait_traits<Clock>, Executor>;
template <typename T>
using Task = boost::asio::awaitable<T, Executor>;

// What all connections of a server use.
struct Backend {
  const ServerOptions options;
  Service& service;
  WorkerPool workers;  // As many as there may be connections, so that no request waits for one.
};

// One client. Every member function but `WriteStream` runs on the thread of its socket's executor.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // One that is not admitted gets 503 for its first request.
  Connection(Socket socket, Backend& backend, bool is_admitted);

  // Answers requests until the connection ends. The caller keeps it alive that long, and then closes it.
  Task<void> Serve();
  // Ends now if no request is under way, and otherwise after its answer.
  void Drain();
  void Close();

 private:
  std::optional<RequestHead> TakeHead();
  std::string_view unread() const { return {static_cast<const char*>(input_.data().data()), input_.size()}; }
  Task<bool> Answer(RequestHead& request);
  Task<bool> Stream(RequestHead& request, Response& response);
  void WriteStream(std::string_view head, bool is_chunked, Response& response);
  Task<bool> Send(std::string_view head, std::string_view body, bool is_chunk = false);
  Task<void> AwaitWritable(boost::system::error_code& error);
  Task<std::optional<Error>> OnWorker(const std::function<void()>& work);
  static Task<void> WatchClient(std::shared_ptr<Connection> self, std::uint64_t job);
  Task<void> Linger();
  bool HasUnreadInput() const;
  void SetDeadline(Clock::time_point deadline);
  void ArmTimer();

  Socket socket_;
  Backend& backend_;
  const bool is_admitted_;
  std::string client_;
  boost::beast::flat_buffer input_;
  bool is_idle_ = false;
  bool is_draining_ = false;
  std::stop_source stop_;
  std::uint64_t finished_jobs_ = 0;  // Counts finished work, so that a `WatchClient` can tell that its own is over.

  // Moving the deadline later costs nothing: the timer fires at the old time and is armed again.
  Timer timer_;
  Clock::time_point deadline_;

  // Of the response under way.
  std::size_t probed_bytes_ = 0;  // How much of its head `WatchClient` has sent already.
  bool has_begun_ = false;
  std::uint64_t body_bytes_ = 0;
};

}  // namespace memprofd::http
