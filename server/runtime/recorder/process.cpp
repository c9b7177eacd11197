#include "server/runtime/recorder/process.h"

#include <sys/auxv.h>

#include "server/runtime/recorder/allocator.h"
#include "server/runtime/recorder/children.h"
#include "server/runtime/recorder/modules.h"
#include "server/runtime/recorder/sanitizer.h"
#include "server/runtime/recorder/shadow.h"

namespace memprofd::recorder {
namespace {

std::uint32_t no_process;
pthread_key_t thread_key;

Writer* OpenThread(bool has_robust_list) {
  thread_state.writer = Writer::Open(*process_number, has_robust_list);
  thread_state.has_no_ring = thread_state.writer == nullptr;
  libc.pthread_setspecific(thread_key, thread_state.writer);
  return thread_state.writer;
}

Writer* StartProcess(std::uint32_t number, const char* path, bool has_robust_list) {
  *process_number = number;
  Writer* const writer = OpenThread(has_robust_list);
  if (writer != nullptr) writer->Send(EventKind::kStart, {static_cast<std::uint64_t>(SystemCall(SYS_getpid))}, path);
  ReplaceInheritedShadow(writer);
  SilenceRuntime();
  return writer;
}

void BeforeFork() {
  thread_state.forked_process = ++SharedHeader()->last_process;
  if (const Scope scope; scope) scope->Send(EventKind::kFork, {thread_state.forked_process});
}

void InForkedChild() { StartProcess(thread_state.forked_process, "", /*has_robust_list=*/true); }

void AtThreadExit(void* /*writer*/) {
  if (const Scope scope; scope) scope->Send(EventKind::kThreadExit);
}

// The library is linked with -z initfirst, so this runs before any other constructor. `environ` is not set yet.
[[gnu::constructor]] void Start(int /*count*/, char** arguments, char** environment) {
  FindLibcFunctions();
  FindNextAllocator();
  const char* const variable = FindVariable(environment, kChannelVariable);
  if (variable == nullptr || !OpenChannel(variable) || SharedHeader()->is_closed) return;
  const Address page = MapPrivate(kPageBytes);
  if (page == 0 || SystemCall(SYS_madvise, page, kPageBytes, MADV_WIPEONFORK) != 0) return;
  process_number = PointerAt<std::uint32_t>(page);
  libc.pthread_key_create(&thread_key, AtThreadExit);
  libc.register_atfork(BeforeFork, nullptr, InForkedChild, nullptr);
  FollowChildren(variable);
  StartProcess(++SharedHeader()->last_process, PointerAt<const char>(getauxval(AT_EXECFN)), /*has_robust_list=*/true);
  if (const Scope scope; scope) SendFirstModules(*scope, arguments[0]);
  WatchAllocator(HookSanitizer());
}

// Later destructors are still recorded. This gives the end an exact time, and lets `record` read the largest resident
// size.
[[gnu::destructor]] void Exit() {
  const Scope scope;
  if (!scope) return;
  scope->Send(EventKind::kExit);
  scope->Flush();
}

}  // namespace

constinit thread_local ThreadState thread_state{};
std::uint32_t* process_number = &no_process;

Writer* Scope::OpenWriter() {
  if (process_number == &no_process) return nullptr;
  thread_state.is_inside = true;
  Writer* writer = nullptr;
  if (*process_number == 0) {
    // A child of `clone` or `_Fork`, which run no fork handlers. `record` does not know its parent.
    writer = StartProcess(++SharedHeader()->last_process, "", /*has_robust_list=*/false);
    if (writer != nullptr) SendAllModules(*writer);
  } else if (!thread_state.has_no_ring) {
    writer = OpenThread(/*has_robust_list=*/true);
  }
  thread_state.is_inside = false;
  return writer;
}

void ReportMissed(Blindness blindness, const char* path) {
  if (const Scope scope; scope) scope->Send(EventKind::kMissed, {static_cast<std::uint64_t>(blindness)}, path);
}

}  // namespace memprofd::recorder
