#include "core/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <latch>
#include <memory>
#include <thread>
#include <vector>

#include "core/base/worker_pool.h"

namespace memprofd {
namespace {

std::size_t MaxParts() {
  static const std::size_t count = std::clamp(std::thread::hardware_concurrency(), 1U, 4U);
  return count;
}

// The parts of one pass. The calling thread runs parts too, so the pass ends however busy the pool is. A pool thread
// that starts after the last part has been taken returns at once, without touching `run_`, which may be gone.
class SharedParts {
 public:
  SharedParts(std::size_t parts, const std::function<void(std::size_t)>& run)
      : run_(&run), failures_(parts), unfinished_(static_cast<std::ptrdiff_t>(parts)), parts_(parts) {}

  void RunSome() {
    for (std::size_t part = next_++; part < parts_; part = next_++) {
      try {
        (*run_)(part);
      } catch (...) {
        failures_[part] = std::current_exception();
      }
      unfinished_.count_down();
    }
  }

  void Finish() {
    RunSome();
    unfinished_.wait();
    const std::vector<std::exception_ptr> failures = std::move(failures_);  // They end on this thread.
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
  }

 private:
  const std::function<void(std::size_t)>* run_;
  std::vector<std::exception_ptr> failures_;
  std::latch unfinished_;
  const std::size_t parts_;
  std::atomic<std::size_t> next_ = 0;
};

}  // namespace

std::size_t PartsFor(std::size_t count) {
  constexpr std::size_t kMinPerPart = 20'000;
  return std::clamp<std::size_t>(count / kMinPerPart, 1, MaxParts());
}

void RunInParts(std::size_t count, std::size_t parts,
                const std::function<void(std::size_t, std::size_t, std::size_t)>& run) {
  static WorkerPool helpers("pass", MaxParts());
  const std::function<void(std::size_t)> run_part = [&](std::size_t part) {
    run(part, count * part / parts, count * (part + 1) / parts);
  };
  const auto shared = std::make_shared<SharedParts>(parts, run_part);
  for (std::size_t helper = 1; helper < parts; ++helper) helpers.Submit([shared] { shared->RunSome(); });
  shared->Finish();
}

void RunBoth(const std::function<void()>& first, const std::function<void()>& second) {
  RunInParts(2, 2, [&](std::size_t part, std::size_t, std::size_t) { part == 0 ? first() : second(); });
}

}  // namespace memprofd
