#include "server/record/preload/gate.h"

#include <dirent.h>
#include <fcntl.h>

#include <cerrno>

#include "server/record/preload/system.h"

namespace memprofd::record {
namespace {

constexpr long kGatePollMicroseconds = 200;

std::atomic<std::uint32_t> gate_closers = 0;
std::atomic<int> gate_process = 0;

// Its `stat` reads "id (name) state ...", and the name has at most 15 characters.
bool IsRunning(long threads, const char* id) {
  const long file = SystemCall(SYS_openat, threads, (PathText() << id << "/stat").c_str(), O_RDONLY | O_CLOEXEC);
  std::array<char, 32> text{};
  SystemCall(SYS_read, file, text.data(), text.size());
  SystemCall(SYS_close, file);
  for (std::size_t i = text.size() - 2; i-- > 0;) {
    if (text[i] == ')') return text[i + 2] == 'R' || text[i + 2] == 'D';
  }
  return false;
}

// A thread that waits for a processor may have been stopped anywhere. True without /proc.
bool MayOthersRun() {
  const long threads = SystemCall(SYS_open, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (threads < 0) return true;
  int running = 0;  // The caller is one.
  alignas(dirent64) std::array<char, 1024> entries;
  for (long size = 0;
       running < 2 && (size = SystemCall(SYS_getdents64, threads, entries.data(), entries.size())) > 0;) {
    for (long at = 0; running < 2 && at < size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(&entries[at]);
      if (entry.d_name[0] != '.' && IsRunning(threads, entry.d_name)) ++running;
      at += entry.d_reclen;
    }
  }
  SystemCall(SYS_close, threads);
  return running > 1;
}

long MonotonicMilliseconds() {
  timespec now{};
  SystemCall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace

void PassGate() {
  // A child of `_Fork` or `clone` may have a closed gate, and nobody to open it.
  if (gate_closers.load(std::memory_order_relaxed) == 0 || gate_process != ProcessId()) return;
  const timespec limit{.tv_sec = 1};
  while (const std::uint32_t closers = gate_closers) {
    if (WaitWhileEqual(gate_closers, closers, &limit) == -ETIMEDOUT) return;
  }
}

void CloseGate(long timeout_milliseconds) {
  gate_process = ProcessId();
  ++gate_closers;
  const long deadline = MonotonicMilliseconds() + timeout_milliseconds;
  while (MayOthersRun() && MonotonicMilliseconds() < deadline) SleepMicroseconds(kGatePollMicroseconds);
}

void OpenGate() {
  if (--gate_closers == 0) WakeAll(gate_closers);
}

void OpenGateInChild() { gate_closers = 0; }

}  // namespace memprofd::record
