#pragma once

#include <mutex>

// Clang's -Wthread-safety proves from these marks that data is only touched under its mutex.
#ifdef __clang__
#define MEMPROFD_LOCKING(mark) __attribute__((mark))
#else
#define MEMPROFD_LOCKING(mark)
#endif
#define GUARDED_BY(mutex) MEMPROFD_LOCKING(guarded_by(mutex))
// For a function, or the predicate of a wait, whose caller holds the mutex.
#define REQUIRES(mutex) MEMPROFD_LOCKING(requires_capability(mutex))

namespace memprofd {

// A std::condition_variable_any waits on it directly.
class MEMPROFD_LOCKING(capability("mutex")) Mutex : public std::mutex {};

class MEMPROFD_LOCKING(scoped_lockable) Lock {
 public:
  explicit Lock(Mutex& mutex) MEMPROFD_LOCKING(acquire_capability(mutex)) : held_(mutex) {}
  ~Lock() MEMPROFD_LOCKING(release_capability()) = default;

 private:
  std::lock_guard<std::mutex> held_;
};

}  // namespace memprofd
