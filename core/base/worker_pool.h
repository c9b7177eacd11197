#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <thread>

#include "core/base/mutex.h"

namespace memprofd {

// Runs tasks on other threads. Threads start as they are needed and end when they have been idle for a while. With all
// of them busy, tasks wait in order; callers bound how many they submit.
class WorkerPool {
 public:
  // The name is a literal of at most 15 characters.
  WorkerPool(const char* thread_name, std::size_t max_threads, int niceness = 0)
      : thread_name_(thread_name), max_threads_(max_threads), niceness_(niceness) {}
  ~WorkerPool() { Finish(); }

  // False after Finish, or if the system refuses a thread. The task must not throw.
  bool Submit(std::function<void()> task);
  // Runs what is queued, and ends the threads.
  void Finish();

 private:
  using Threads = std::list<std::jthread>;

  void Work(Threads::iterator self);
  // Empty when the thread should end.
  std::function<void()> AwaitTask(Threads::iterator self, bool was_busy);

  const char* const thread_name_;
  const std::size_t max_threads_;
  const int niceness_;
  Mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::function<void()>> queue_ GUARDED_BY(mutex_);
  Threads threads_ GUARDED_BY(mutex_);
  Threads retired_ GUARDED_BY(mutex_);  // The last one that ended, which the next to end joins.
  std::size_t busy_ GUARDED_BY(mutex_) = 0;
  bool is_finishing_ GUARDED_BY(mutex_) = false;
};

}  // namespace memprofd
