#include "core/base/worker_pool.h"

#include <pthread.h>
#include <sys/resource.h>

#include <system_error>
#include <utility>

namespace memprofd::http {

bool WorkerPool::Submit(std::function<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    const std::size_t load = busy_ + queue_.size();
    if (is_finishing_ || load >= shape_.max_threads + shape_.max_queued) return false;
    try {
      if (load >= threads_.size() && threads_.size() < shape_.max_threads) threads_.emplace_back([this] { Work(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) return false;  // Otherwise those that there are will get to it.
    }
    queue_.push_back(std::move(task));
  }
  wake_.notify_one();
  return true;
}

void WorkerPool::Finish() {
  {
    const std::scoped_lock lock(mutex_);
    is_finishing_ = true;
  }
  wake_.notify_all();
  threads_.clear();
}

void WorkerPool::Work() {
  pthread_setname_np(pthread_self(), shape_.thread_name);
  // On Linux this concerns the calling thread alone.
  if (shape_.niceness != 0) setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + shape_.niceness);
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return is_finishing_ || !queue_.empty(); });
    if (queue_.empty()) return;
    std::function<void()> task = std::move(queue_.front());
    queue_.pop_front();
    ++busy_;
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    --busy_;
  }
}

}  // namespace memprofd::http
