#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace memprofd::http {

// Threads, started as they are needed, behind a bounded queue.
class WorkerPool {
 public:
  struct Shape {
    const char* thread_name;
    std::size_t max_threads;
    std::size_t max_queued;
    int niceness = 0;
  };

  explicit WorkerPool(const Shape& shape) : shape_(shape) {}
  ~WorkerPool() { Finish(); }

  // False when the queue is full, or after Finish. The task must not throw.
  bool Submit(std::function<void()> task);
  // Runs what is queued, and ends the threads.
  void Finish();

 private:
  void Work();

  const Shape shape_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> queue_;
  std::vector<std::jthread> threads_;
  std::size_t busy_ = 0;
  bool is_finishing_ = false;
};

}  // namespace memprofd::http
