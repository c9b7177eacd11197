#include "server/record/preload/listener.h"

#include <sched.h>
#include <sys/prctl.h>

#include <cerrno>

#include "server/record/preload/system.h"

namespace memprofd::record {
namespace {

struct Listener {
  std::atomic<std::uint32_t>* requests;
  std::atomic<std::uint32_t>* answered;
  void (*answer)();
  int process;
  std::atomic<int> thread;
  std::atomic<bool> should_end;
};

constinit Listener listener{};
alignas(16) std::array<char, 64 << 10> listener_stack;

int Listen(void* /*unused*/) {
  SystemCall(SYS_prctl, PR_SET_NAME, "memprof-record");
  while (!listener.should_end) {
    const std::uint32_t request = *listener.requests;
    if (request == *listener.answered) {
      WaitWhileEqual(*listener.requests, request);
      continue;
    }
    listener.answer();
    *listener.answered = request;
  }
  return 0;
}

void SpawnListener() {
  const AllSignalsBlocked blocked;
  const int program_errno = errno;
  listener.should_end = false;
  listener.thread = clone(Listen, listener_stack.end(),
                          CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM, nullptr);
  errno = program_errno;
}

}  // namespace

void StartListener(std::atomic<std::uint32_t>& requests, std::atomic<std::uint32_t>& answered, void (*answer)()) {
  listener.requests = &requests;
  listener.answered = &answered;
  listener.answer = answer;
  listener.process = ProcessId();
  SpawnListener();
}

ListenerPause::ListenerPause() : thread_(listener.process == ProcessId() ? listener.thread.exchange(0) : 0) {
  if (thread_ <= 0) return;
  listener.should_end = true;
  while (SystemCall(SYS_tgkill, listener.process, thread_, 0) == 0) {
    WakeAll(*listener.requests);
    SleepMicroseconds(100);
  }
}

ListenerPause::~ListenerPause() {
  if (thread_ > 0) SpawnListener();
}

}  // namespace memprofd::record
