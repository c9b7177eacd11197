#pragma once

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include "core/base/worker_pool.h"
#include "server/http/body_stream.h"
#include "server/http/gathered_write.h"
#include "server/http/message.h"
#include "server/http/options.h"
#include "server/http/read_buffer.h"
#include "server/http/request_head.h"

// Private to this directory, which alone may include Asio.
namespace memprofd::http {

// Naming the executor spares every operation the type-erased default.
using Executor = boost::asio::io_context::executor_type;
using Socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, Executor>;
using Clock = std::chrono::steady_clock;
using Timer = boost::asio::basic_waitable_timer<Clock, boost::asio::wait_traits<Clock>, Executor>;

// What all connections of a server use.
struct Backend {
  const ServerOptions& options;
  Service& service;
  WorkerPool lookups;
  WorkerPool scans;
  WorkerPool streams;
};

// One client. Every member function runs on the thread of its socket's executor. It lives as long as an operation or
// a worker refers to it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  // One that is not admitted gets 503 for its first request.
  Connection(Socket socket, Backend& backend, bool is_admitted, std::function<void(Connection*)> on_closed);

  void Start();
  // Closes now if no request is under way, and otherwise after its answer.
  void Drain();
  void Close();

 private:
  enum class State { kReading, kWorking, kStreaming, kWriting, kLingering, kClosed };

  void Proceed();
  void Read();
  bool TakeRequest();
  void Refuse(const ProblemKind& kind, std::string_view detail);
  Outcome Route();
  void StartJob(Job job);
  void WatchClient();
  void WatchForReset();
  void Respond(Response response);
  void StartStream();
  void EndStream(StreamResult result);
  void Write();
  Clock::time_point Report(int status, std::uint64_t body_bytes);
  void EndExchange(std::uint64_t body_bytes);
  void Linger();
  void SetDeadline(Clock::time_point deadline);
  void ArmTimer();

  Socket socket_;
  Backend& backend_;
  std::function<void(Connection*)> on_closed_;
  std::string client_;
  State state_ = State::kReading;
  const bool is_admitted_;
  bool is_draining_ = false;
  std::stop_source stop_;

  // Moving the deadline later costs nothing: the timer fires at the old time and is armed again.
  Timer timer_;
  Clock::time_point deadline_;

  ReadBuffer input_;
  bool is_head_partial_ = false;
  bool has_stray_input_ = false;  // The client may still be sending something that will not be read.

  // The exchange under way.
  RequestHead request_;
  Clock::time_point started_;
  Response response_;
  std::string head_;
  std::size_t head_bytes_sent_early_ = 0;
  std::size_t body_bytes_ = 0;
  GatheredWrite output_;
};

}  // namespace memprofd::http
