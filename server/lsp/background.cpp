#include "server/lsp/background.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cerrno>

#include "core/base/error.h"

namespace memprofd::lsp {

Mailbox::Mailbox() : descriptor_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (descriptor_ < 0) throw Error::System("create", "an event descriptor", errno);
}

Mailbox::~Mailbox() { close(descriptor_); }

void Mailbox::Post(Completion completion) {
  const std::lock_guard lock(mutex_);
  completions_.push_back(std::move(completion));
  eventfd_write(descriptor_, 1);
}

void Mailbox::RunAll() {
  std::unique_lock lock(mutex_);
  eventfd_t ignored = 0;
  eventfd_read(descriptor_, &ignored);
  const std::vector<Completion> due = std::exchange(completions_, {});
  lock.unlock();
  for (const Completion& completion : due) completion();
}

void Worker::Submit(Job job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  submitted_.notify_one();
}

void Worker::Work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (submitted_.wait(lock, stop, [this] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    mailbox_.Post(job(stop));
    lock.lock();
  }
}

}  // namespace memprofd::lsp
