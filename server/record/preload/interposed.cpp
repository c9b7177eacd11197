// The calls of the C library that end a process, or that would spoil its recording.

#include <alloca.h>
#include <cxxabi.h>
#include <sched.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdlib>

#include "server/record/preload/listener.h"
#include "server/record/preload/process.h"
#include "server/record/preload/system.h"

using __cxxabiv1::__cxa_atexit;

namespace memprofd::record {
namespace {

MEMPROFD_NEXT(__cxa_atexit)
MEMPROFD_NEXT(daemon)
MEMPROFD_NEXT(dlclose)
MEMPROFD_NEXT(execve)
MEMPROFD_NEXT(execvpe)
MEMPROFD_NEXT(fexecve)
MEMPROFD_NEXT(setns)
MEMPROFD_NEXT(setresuid)
MEMPROFD_NEXT(setreuid)
MEMPROFD_NEXT(setuid)
MEMPROFD_NEXT(unshare)

// The last snapshot belongs after the program's destructors, and before the runtime's, after which frees are not
// counted. That one is not exported, but lies in one object file with the function that dumps: so of all destructors,
// it is the nearest to that.
std::atomic<void*> nearest_destructor = nullptr;

std::uintptr_t DistanceToRuntime(void* function) {
  const auto here = reinterpret_cast<std::uintptr_t>(function);
  const auto runtime = reinterpret_cast<std::uintptr_t>(&__memprof_profile_dump);
  return here < runtime ? runtime - here : here - runtime;
}

void BeforeDestructor(void* destructor) {
  if (destructor != nearest_destructor) return;
  EndRecording();
  DiscardRuntimeLog();
}

template <typename Function, typename... Arguments>
int Depart(Function function, Arguments... arguments) {
  const Departure departure;
  return function(arguments...);
}

template <typename Function, typename... Arguments>
int WithoutListener(Function function, Arguments... arguments) {
  const ListenerPause pause;
  return function(arguments...);
}

// `rest` has further arguments, a null pointer, and then the environment if `has_environment`.
int ExecList(decltype(&execve) exec, const char* program, const char* first, va_list rest, bool has_environment) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 0;
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** const words = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i <= count; ++i) words[i] = va_arg(rest, char*);
  return Depart(exec, program, words, has_environment ? va_arg(rest, char**) : environ);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

MEMPROFD_INTERPOSED int __cxa_atexit(void (*function)(void*), void* object, void* module) noexcept {
  const int result = Next___cxa_atexit()(function, object, module);
  void* const destructor = reinterpret_cast<void*>(function);
  // Plain `atexit` has no object.
  if (object != nullptr && DistanceToRuntime(destructor) < DistanceToRuntime(nearest_destructor) && IsRecorded()) {
    nearest_destructor = destructor;
    RedirectRuntimeLog();
    Next___cxa_atexit()(BeforeDestructor, destructor, module);
  }
  return result;
}

MEMPROFD_INTERPOSED void _exit(int status) {
  EndRecording();
  for (;;) SystemCall(SYS_exit_group, status);
}

MEMPROFD_INTERPOSED void _Exit(int status) noexcept { _exit(status); }

// A dump lists only the libraries that are still there, and the next would be loaded at the same addresses.
MEMPROFD_INTERPOSED int dlclose(void* library) noexcept { return IsRecorded() ? 0 : Next_dlclose()(library); }

MEMPROFD_INTERPOSED int daemon(int keep_directory, int keep_streams) noexcept {
  return Depart(Next_daemon(), keep_directory, keep_streams);
}

MEMPROFD_INTERPOSED int execve(const char* path, char* const* words, char* const* environment) noexcept {
  return Depart(Next_execve(), path, words, environment);
}

MEMPROFD_INTERPOSED int execvpe(const char* name, char* const* words, char* const* environment) noexcept {
  return Depart(Next_execvpe(), name, words, environment);
}

MEMPROFD_INTERPOSED int fexecve(int file, char* const* words, char* const* environment) noexcept {
  return Depart(Next_fexecve(), file, words, environment);
}

MEMPROFD_INTERPOSED int execv(const char* path, char* const* words) noexcept {
  return Depart(Next_execve(), path, words, environ);
}

MEMPROFD_INTERPOSED int execvp(const char* name, char* const* words) noexcept {
  return Depart(Next_execvpe(), name, words, environ);
}

#define MEMPROFD_EXEC_LIST(name, exec, has_environment)                                \
  MEMPROFD_INTERPOSED int name(const char* program, const char* first, ...) noexcept { \
    va_list rest;                                                                      \
    va_start(rest, first);                                                             \
    const int result = ExecList(exec, program, first, rest, has_environment);          \
    va_end(rest);                                                                      \
    return result;                                                                     \
  }
MEMPROFD_EXEC_LIST(execl, Next_execve(), false)
MEMPROFD_EXEC_LIST(execle, Next_execve(), true)
MEMPROFD_EXEC_LIST(execlp, Next_execvpe(), false)

// The listener must not keep the rights that the program gives up.

MEMPROFD_INTERPOSED int setuid(uid_t user) noexcept { return WithoutListener(Next_setuid(), user); }

MEMPROFD_INTERPOSED int setreuid(uid_t real, uid_t effective) noexcept {
  return WithoutListener(Next_setreuid(), real, effective);
}

MEMPROFD_INTERPOSED int setresuid(uid_t real, uid_t effective, uid_t saved) noexcept {
  return WithoutListener(Next_setresuid(), real, effective, saved);
}

// Some namespaces are refused to a process with several threads.

MEMPROFD_INTERPOSED int unshare(int flags) noexcept { return WithoutListener(Next_unshare(), flags); }

MEMPROFD_INTERPOSED int setns(int space, int kind) noexcept { return WithoutListener(Next_setns(), space, kind); }

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace memprofd::record
