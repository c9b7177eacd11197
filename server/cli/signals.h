#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <stop_token>
#include <thread>

#include "core/base/mutex.h"

namespace memprofd {

// Receives SIGINT, SIGTERM and SIGHUP for a daemon. Make it before any other thread, which then inherits its mask.
class Signals {
 public:
  // Once asked to stop, the process ends after `stop_limit` or at a second request, whatever it is doing.
  explicit Signals(std::chrono::milliseconds stop_limit);
  ~Signals();

  // Waits. True after SIGHUP, false once the process should stop.
  bool AwaitReload();
  std::stop_token stop_token() const { return stop_.get_token(); }

 private:
  void Receive(std::chrono::milliseconds stop_limit);

  std::stop_source stop_;
  Mutex mutex_;
  std::condition_variable_any changed_;
  bool wants_reload_ GUARDED_BY(mutex_) = false;
  std::atomic<bool> is_ending_ = false;
  std::jthread thread_;
};

}  // namespace memprofd
