#include "core/base/worker_pool.h"

#include <pthread.h>
#include <sys/resource.h>

#include <chrono>
#include <system_error>
#include <utility>

namespace memprofd {

bool WorkerPool::Submit(std::function<void()> task) {
  {
    const Lock lock(mutex_);
    if (is_finishing_) return false;
    if (busy_ + queue_.size() >= threads_.size() && threads_.size() < max_threads_) {
      const auto thread = threads_.emplace(threads_.end());
      try {
        *thread = std::jthread([this, thread] { Work(thread); });
      } catch (const std::system_error&) {
        threads_.erase(thread);
        return false;
      }
    }
    queue_.push_back(std::move(task));
  }
  wake_.notify_one();
  return true;
}

void WorkerPool::Finish() {
  Threads joined;  // After the lock is released.
  const Lock lock(mutex_);
  is_finishing_ = true;
  joined.splice(joined.end(), threads_);
  joined.splice(joined.end(), retired_);
  wake_.notify_all();
}

void WorkerPool::Work(Threads::iterator self) {
  pthread_setname_np(pthread_self(), thread_name_);
  // On Linux this concerns the calling thread alone.
  if (niceness_ != 0) setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + niceness_);
  for (bool was_busy = false; const std::function<void()> task = AwaitTask(self, was_busy); was_busy = true) task();
}

std::function<void()> WorkerPool::AwaitTask(Threads::iterator self, bool was_busy) {
  constexpr std::chrono::seconds kIdleTime{10};
  Threads joined;  // After the lock is released.
  const Lock lock(mutex_);
  if (was_busy) --busy_;
  if (!wake_.wait_for(mutex_, kIdleTime, [this]() REQUIRES(mutex_) { return is_finishing_ || !queue_.empty(); })) {
    joined.swap(retired_);
    retired_.splice(retired_.end(), threads_, self);
  }
  if (queue_.empty()) return nullptr;
  std::function<void()> task = std::move(queue_.front());
  queue_.pop_front();
  ++busy_;
  return task;
}

}  // namespace memprofd
