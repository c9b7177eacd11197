#include "server/http/server.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <future>
#include <unordered_set>

#include "server/http/connection.h"

namespace memprofd::http {
namespace {

// Connections over the limit that are kept long enough to be told so. Any more are closed at once.
constexpr std::size_t kMaxTurnedAway = 64;
constexpr std::chrono::milliseconds kAcceptBackOff{50};
constexpr std::chrono::seconds kAcceptWarningInterval{60};
constexpr int kScanNiceness = 5;

}  // namespace

// One I/O thread and the connections that it serves.
class IoLoop {
 public:
  ~IoLoop() { Finish(); }

  Executor executor() { return context_.get_executor(); }
  // For the loop's own thread only.
  std::unordered_set<Connection*>& connections() { return connections_; }

  void RunAndWait(std::function<void()> action) {
    std::packaged_task<void()> task(std::move(action));
    const std::future<void> done = task.get_future();
    boost::asio::post(context_, [moved = std::move(task)]() mutable { moved(); });
    done.wait();
  }

  void TellConnections(void (Connection::*action)()) {
    RunAndWait([this, action] {
      std::vector<std::shared_ptr<Connection>> all;
      all.reserve(connections_.size());
      for (Connection* connection : connections_) all.push_back(connection->shared_from_this());
      for (const auto& connection : all) std::invoke(action, *connection);
    });
  }

  // Waits until nothing is left to do.
  void Finish() {
    work_.reset();
    if (thread_.joinable()) thread_.join();
  }

 private:
  void Run() {
    pthread_setname_np(pthread_self(), "memprofd-io");
    while (!context_.stopped()) {
      try {
        context_.run();
      } catch (const std::exception& error) {
        spdlog::error("a connection failed: {}", error.what());  // Its deadline will close it.
      }
    }
  }

  boost::asio::io_context context_{1};
  boost::asio::executor_work_guard<Executor> work_{context_.get_executor()};
  std::unordered_set<Connection*> connections_;
  std::thread thread_{[this] { Run(); }};
};

class Server::Impl {
 public:
  Impl(Listener listener, ServerOptions options, Service& service)
      : options_(std::move(options)),
        backend_{.options = options_,
                 .service = service,
                 .lookups = WorkerPool("memprofd-lookup", options_.workers_per_lane),
                 .scans = WorkerPool("memprofd-scan", options_.workers_per_lane, kScanNiceness),
                 .streams = WorkerPool("memprofd-stream", options_.workers_per_lane, kScanNiceness)},
        loops_(options_.threads),
        acceptor_(loops_.front().executor(), listener.is_ipv6 ? Tcp::v6() : Tcp::v4(), listener.socket.Release()),
        back_off_(loops_.front().executor()) {
    loops_.front().RunAndWait([this] { Accept(); });
  }

  // NOLINTNEXTLINE(bugprone-exception-escape): threads that cannot be stopped would outlive what they use.
  ~Impl() {
    StopAccepting();
    for (IoLoop& loop : loops_) loop.TellConnections(&Connection::Close);
    for (WorkerPool* pool : {&backend_.lookups, &backend_.scans, &backend_.streams}) pool->Finish();
    for (IoLoop& loop : loops_) loop.Finish();
  }

  void Drain(std::chrono::milliseconds patience) {
    StopAccepting();
    for (IoLoop& loop : loops_) loop.TellConnections(&Connection::Drain);
    std::unique_lock lock(mutex_);
    if (!closed_.wait_for(lock, patience, [this] { return admitted_ == 0; })) {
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
    std::unique_lock lock(mutex_);
    const bool is_admitted = admitted_ < options_.max_connections;
    if (!is_admitted && turned_away_ == kMaxTurnedAway) return;
    ++(is_admitted ? admitted_ : turned_away_);
    lock.unlock();
    boost::asio::post(loop.executor(), [this, &loop, is_admitted, socket = std::move(accepted)]() mutable {
      const auto on_closed = [this, &loop, is_admitted](Connection* closed) {
        loop.connections().erase(closed);
        const std::scoped_lock count_lock(mutex_);
        --(is_admitted ? admitted_ : turned_away_);
        closed_.notify_all();
      };
      const auto connection = std::make_shared<Connection>(std::move(socket), backend_, is_admitted, on_closed);
      connection->Start();
      loop.connections().insert(connection.get());
    });
  }

  // Every connection that was accepted is then posted to its loop, ahead of whatever the caller posts next.
  void StopAccepting() {
    loops_.front().RunAndWait([this] {
      boost::system::error_code ignored;
      acceptor_.close(ignored);
      back_off_.cancel();
    });
  }

  const ServerOptions options_;
  Backend backend_;
  std::vector<IoLoop> loops_;

  // For the first loop's thread only.
  boost::asio::basic_socket_acceptor<Tcp, Executor> acceptor_;
  Timer back_off_;
  Clock::time_point next_warning_;
  std::size_t next_loop_ = 0;

  std::mutex mutex_;
  std::condition_variable closed_;
  std::size_t admitted_ = 0;
  std::size_t turned_away_ = 0;
};

Server::Server(Listener listener, ServerOptions options, Service& service)
    : impl_(std::make_unique<Impl>(std::move(listener), std::move(options), service)) {}

Server::~Server() = default;

void Server::Drain(std::chrono::milliseconds patience) { impl_->Drain(patience); }

}  // namespace memprofd::http
