#include "server/http/server.h"

#include <spdlog/spdlog.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>
#include <set>

#include "server/http/connection.h"
#include "server/http/traffic.h"

namespace memprofd::http {
namespace {

// Connections over the limit that are kept long enough to be told so. Any more are closed at once.
constexpr std::size_t kMaxTurnedAway = 64;
constexpr std::chrono::milliseconds kAcceptBackOff{50};
constexpr std::chrono::seconds kAcceptWarningInterval{60};
// Lets the I/O threads answer from the cache while every processor is busy with passes.
constexpr int kWorkerNiceness = 5;

}  // namespace

// One I/O thread and the connections that it serves.
class IoLoop {
 public:
  IoLoop() {
    if (!thread_.Submit([this] { Run(); })) throw Error::System("start", "an I/O thread", EAGAIN);
  }

  Executor executor() { return context_.get_executor(); }

  void RunAndWait(const std::function<void()>& action) {
    boost::asio::post(context_, boost::asio::use_future(action)).wait();
  }

  // On the loop's own thread.
  void Serve(const std::shared_ptr<Connection>& connection, std::function<void()> on_end) {
    connections_.insert(connection);
    CountConnectionOpened();
    boost::asio::co_spawn(executor(), connection->Serve(),
                          [this, connection, ended = std::move(on_end)](const std::exception_ptr& failure) {
                            CountConnectionClosed();
                            ended();
                            connection->Close();
                            connections_.erase(connection);
                            if (failure) std::rethrow_exception(failure);
                          });
  }

  void TellConnections(void (Connection::*action)()) {
    RunAndWait([this, action] {
      for (const auto& connection : connections_) std::invoke(action, *connection);
    });
  }

  // Waits until nothing is left to do.
  void Finish() {
    work_.reset();
    thread_.Finish();
  }

 private:
  void Run() {
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        spdlog::error("a connection failed: {}", error.what());
      }
    }
  }

  boost::asio::io_context context_{1};
  std::set<std::shared_ptr<Connection>> connections_;
  WorkerPool thread_{"memprofd-io", 1};
  boost::asio::executor_work_guard<Executor> work_{context_.get_executor()};  // Ends first, so that the thread can.
};

class Server::Impl {
 public:
  Impl(Listener listener, const ServerOptions& options, Service& service)
      : backend_{options, service, WorkerPool("memprofd-worker", options.max_connections, kWorkerNiceness)},
        loops_(options.threads),
        acceptor_(loops_.front().executor(), listener.is_ipv6 ? Tcp::v6() : Tcp::v4(), listener.socket.Release()),
        back_off_(loops_.front().executor()) {
    loops_.front().RunAndWait([this] { Accept(); });
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): threads that cannot be stopped would outlive what they use.
  ~Impl() {
    StopAccepting();
    for (IoLoop& loop : loops_) loop.TellConnections(&Connection::Close);
    backend_.workers.Finish();
    for (IoLoop& loop : loops_) loop.Finish();
  }

  void Drain(std::chrono::milliseconds timeout) {
    StopAccepting();
    for (IoLoop& loop : loops_) loop.TellConnections(&Connection::Drain);
    const Lock lock(mutex_);
    if (!closed_.wait_for(mutex_, timeout, [this]() REQUIRES(mutex_) { return admitted_ == 0; })) {
      spdlog::warn("cutting {} connections that are still busy", admitted_);
    }
  }

 private:
  using Tcp = boost::asio::ip::tcp;

  void Accept() {
    IoLoop& loop = loops_[next_loop_++ % loops_.size()];
    acceptor_.async_accept(loop.executor(), [this, &loop](const boost::system::error_code& error, Socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) return BackOff(error);
      Accept();
      Admit(loop, std::move(socket));
    });
  }

  // Without a descriptor to spare, trying again at once would spin.
  void BackOff(const boost::system::error_code& error) {
    if (const Clock::time_point now = Clock::now(); now >= next_warning_) {
      next_warning_ = now + kAcceptWarningInterval;
      spdlog::warn("cannot accept connections for now: {}", error.message());
    }
    back_off_.expires_after(kAcceptBackOff);
    back_off_.async_wait([this](const boost::system::error_code&) {
      if (acceptor_.is_open()) Accept();
    });
  }

  void Admit(IoLoop& loop, Socket accepted) {
    const Lock lock(mutex_);
    const bool is_admitted = admitted_ < backend_.options.max_connections;
    if (!is_admitted && turned_away_ == kMaxTurnedAway) return;
    const auto connection = std::make_shared<Connection>(std::move(accepted), backend_, is_admitted);
    boost::asio::post(loop.executor(), [this, &loop, connection, is_admitted] {
      loop.Serve(connection, [this, is_admitted] { Release(is_admitted); });
    });
    ++(is_admitted ? admitted_ : turned_away_);
  }

  void Release(bool was_admitted) {
    const Lock lock(mutex_);
    --(was_admitted ? admitted_ : turned_away_);
    closed_.notify_all();
  }

  // Every connection that was accepted is then posted to its loop, ahead of whatever the caller posts next.
  void StopAccepting() {
    loops_.front().RunAndWait([this] {
      boost::system::error_code ignored;
      acceptor_.close(ignored);
      back_off_.cancel();
    });
  }

  Backend backend_;
  std::vector<IoLoop> loops_;

  // For the first loop's thread only.
  boost::asio::basic_socket_acceptor<Tcp, Executor> acceptor_;
  Timer back_off_;
  Clock::time_point next_warning_;
  std::size_t next_loop_ = 0;

  Mutex mutex_;
  std::condition_variable_any closed_;
  std::size_t admitted_ GUARDED_BY(mutex_) = 0;
  std::size_t turned_away_ GUARDED_BY(mutex_) = 0;
};

Server::Server(Listener listener, const ServerOptions& options, Service& service)
    : impl_(std::make_unique<Impl>(std::move(listener), options, service)) {}

Server::~Server() = default;

void Server::Drain(std::chrono::milliseconds timeout) { impl_->Drain(timeout); }

}  // namespace memprofd::http
