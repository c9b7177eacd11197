#include "server/runtime/recorder/children.h"

#include <alloca.h>
#include <spawn.h>
#include <sys/single_threaded.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "server/runtime/recorder/dynamic_symbols.h"
#include "server/runtime/recorder/process.h"

namespace memprofd::recorder {
namespace {

using Words = char* const*;

// A copy, since programs write over their first environment to change their title.
std::array<char, 256> channel_variable;

// A value that a variable has to hold. It goes before what is there, with a colon.
struct Requirement {
  std::string_view name;
  std::string_view value;

  bool IsMet(const char* present) const {
    if (present == nullptr) return false;
    // Another value of this one is that of an inner `record`.
    if (name == kChannelVariable) return true;
    return name == "LD_PRELOAD" ? std::string_view(present).starts_with(value)
                                : !std::ranges::search(std::string_view(present), value).empty();
  }
};

char* Append(char* end, std::string_view text) {
  __builtin_memcpy(end, text.data(), text.size());
  return end + text.size();
}

// Calls `start` with an environment in which the requirements are met. That is built on the stack, since a child of
// `vfork` may not allocate.
template <typename Start>
auto WithRecorder(Words environment, Start start) {
  if (channel_variable[0] == '\0' || SharedHeader()->is_closed) return start(environment);
  const std::array requirements = {
      Requirement{kChannelVariable, channel_variable.data()},
      Requirement{"LD_PRELOAD", RecorderModule()->l_name},
      Requirement{"ASAN_OPTIONS", kAsanOptions},
      Requirement{"MEMPROF_OPTIONS", SharedHeader()->keeps_runtime_dump ? kMemProfOptionsWithDump : kMemProfOptions},
  };
  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  char** changed = nullptr;
  for (const Requirement& requirement : requirements) {
    const auto& [name, value] = requirement;
    const char* const present = FindVariable(environment, name);
    if (requirement.IsMet(present)) continue;
    if (changed == nullptr) {
      changed = static_cast<char**>(alloca((count + requirements.size() + 1) * sizeof(char*)));
      __builtin_memcpy(static_cast<void*>(changed), static_cast<const void*>(environment), count * sizeof(char*));
    }
    const std::string_view rest = present != nullptr ? present : "";
    char* const entry = static_cast<char*>(alloca(name.size() + value.size() + rest.size() + 3));
    *Append(Append(Append(Append(Append(entry, name), "="), value), rest.empty() ? "" : ":"), rest) = '\0';
    *(present != nullptr ? std::find(changed, changed + count, present - name.size() - 1) : changed + count++) = entry;
    changed[count] = nullptr;
  }
  return start(changed != nullptr ? changed : environment);
}

void SendPath(EventKind kind, const char* path) {
  if (const Scope scope; scope && path != nullptr) scope->Send(kind, {}, path);
}

// `start(environment)` gives 0 for success, if it returns then.
template <typename Start>
int StartProgram(const char* path, Words environment, Start start) {
  SendPath(EventKind::kExec, path);
  const int result = WithRecorder(environment, start);
  if (result != 0) SendPath(EventKind::kExecFailed, path);
  return result;
}

// For the functions that start a shell with `environ`. Another thread might change that while it is replaced.
template <typename Start>
auto StartShell(Start start) {
  return WithRecorder(environ, [&](Words environment) {
    if (environment == environ) return start();
    if (__libc_single_threaded == 0) {
      SendPath(EventKind::kExec, "/bin/sh");
      return start();
    }
    char** const original = std::exchange(environ, const_cast<char**>(environment));
    const auto result = start();
    environ = original;
    return result;
  });
}

template <typename Function>
Function* Next(Function* /*own*/, const char* name) {
  return PointerAt<Function>(FindNextExport(name).address);
}

// Calls `start(arguments)` with those of an `execl` call, and leaves `rest` after their null.
template <typename Start>
int WithArguments(const char* first, va_list rest, Start start) {
  va_list counted;
  va_copy(counted, rest);
  std::size_t count = 0;
  for (const char* argument = first; argument != nullptr; argument = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** const arguments = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  arguments[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i <= count; ++i) arguments[i] = va_arg(rest, char*);
  return start(arguments);
}

int Execute(const char* path, Words arguments, Words environment) {
  return StartProgram(path, environment, [&](Words with) { return Next(::execve, "execve")(path, arguments, with); });
}

int ExecuteInPath(const char* name, Words arguments, Words environment) {
  return StartProgram(name, environment, [&](Words with) { return Next(::execvpe, "execvpe")(name, arguments, with); });
}

int Spawn(const char* function, pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
          const posix_spawnattr_t* attributes, Words arguments, Words environment) {
  return StartProgram(path, environment, [&](Words with) {
    return Next(::posix_spawn, function)(child, path, actions, attributes, arguments, with);
  });
}

}  // namespace

void FollowChildren(const char* variable) {
  if (const std::string_view text = variable; text.size() < channel_variable.size()) {
    Append(channel_variable.data(), text);
  }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved ones.

RECORDER_EXPORT int execve(const char* path, Words arguments, Words environment) noexcept {
  return Execute(path, arguments, environment);
}
RECORDER_EXPORT int execv(const char* path, Words arguments) noexcept { return Execute(path, arguments, environ); }
RECORDER_EXPORT int execvpe(const char* name, Words arguments, Words environment) noexcept {
  return ExecuteInPath(name, arguments, environment);
}
RECORDER_EXPORT int execvp(const char* name, Words arguments) noexcept {
  return ExecuteInPath(name, arguments, environ);
}

RECORDER_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result = WithArguments(first, rest, [&](Words arguments) { return Execute(path, arguments, environ); });
  va_end(rest);
  return result;
}

RECORDER_EXPORT int execlp(const char* name, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result =
      WithArguments(first, rest, [&](Words arguments) { return ExecuteInPath(name, arguments, environ); });
  va_end(rest);
  return result;
}

RECORDER_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  va_list rest;
  va_start(rest, first);
  const int result =
      WithArguments(first, rest, [&](Words arguments) { return Execute(path, arguments, va_arg(rest, Words)); });
  va_end(rest);
  return result;
}

RECORDER_EXPORT int fexecve(int file, Words arguments, Words environment) noexcept {
  return StartProgram("", environment, [&](Words with) { return Next(::fexecve, "fexecve")(file, arguments, with); });
}

RECORDER_EXPORT int execveat(int folder, const char* path, Words arguments, Words environment, int flags) noexcept {
  return StartProgram(path, environment,
                      [&](Words with) { return Next(::execveat, "execveat")(folder, path, arguments, with, flags); });
}

RECORDER_EXPORT int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                                const posix_spawnattr_t* attributes, Words arguments, Words environment) {
  return Spawn("posix_spawn", child, path, actions, attributes, arguments, environment);
}

RECORDER_EXPORT int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                                 const posix_spawnattr_t* attributes, Words arguments, Words environment) {
  return Spawn("posix_spawnp", child, name, actions, attributes, arguments, environment);
}

RECORDER_EXPORT int system(const char* command) {
  return StartShell([&] { return Next(::system, "system")(command); });
}

RECORDER_EXPORT FILE* popen(const char* command, const char* mode) {
  return StartShell([&] { return Next(::popen, "popen")(command, mode); });
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace memprofd::recorder
