#include "server/cli/signals.h"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>
#include <utility>

#include "core/base/signal_set.h"
#include "server/cli/logging.h"

namespace memprofd {
namespace {

sigset_t DaemonSignals() { return SignalSetOf({SIGINT, SIGTERM, SIGHUP}); }

}  // namespace

Signals::Signals(std::chrono::milliseconds stop_limit) {
  std::signal(SIGPIPE, SIG_IGN);  // The reader of the log may go away.
  const sigset_t set = DaemonSignals();
  pthread_sigmask(SIG_BLOCK, &set, nullptr);
  thread_ = std::jthread([this, stop_limit] { Receive(stop_limit); });
}

Signals::~Signals() {
  is_ending_ = true;
  pthread_kill(thread_.native_handle(), SIGHUP);
}

bool Signals::AwaitReload() {
  const Lock lock(mutex_);
  changed_.wait(mutex_, stop_.get_token(), [this]() REQUIRES(mutex_) { return wants_reload_; });
  return std::exchange(wants_reload_, false) && !stop_.stop_requested();
}

void Signals::Receive(std::chrono::milliseconds stop_limit) {
  const sigset_t set = DaemonSignals();
  for (int number = 0; sigwait(&set, &number) == 0 && number == SIGHUP && !is_ending_;) {
    const Lock lock(mutex_);
    wants_reload_ = true;
    changed_.notify_all();
  }
  stop_.request_stop();
  const timespec limit{.tv_sec = std::chrono::ceil<std::chrono::seconds>(stop_limit).count()};
  while (!is_ending_) {
    const int number = sigtimedwait(&set, nullptr, &limit);
    if (number == SIGHUP || (number < 0 && errno == EINTR)) continue;
    // Nothing is ever being written, so nothing is lost.
    spdlog::warn("stopping without waiting any longer");
    FlushLog();
    std::_Exit(EXIT_SUCCESS);
  }
}

}  // namespace memprofd
