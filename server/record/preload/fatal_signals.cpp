#include "server/record/preload/fatal_signals.h"

#include <algorithm>
#include <csignal>

#include "server/record/preload/process.h"
#include "server/record/preload/system.h"

namespace memprofd::record {
namespace {

// The program cannot go on after these, even for a moment.
constexpr std::array kCrashSignals = {SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGSYS};
constexpr std::array kStopRequests = {SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1,   SIGUSR2, SIGPIPE, SIGALRM,
                                      SIGTERM, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO,   SIGPWR};
constexpr int kMaxPostponements = 100;
constexpr long kPostponementNanoseconds = 1'000'000;

// What the program believes to be installed, wherever one of the two handlers below is.
std::array<struct sigaction, 32> shown_actions;
std::atomic<int> postponed_signal = 0;
std::atomic<int> postponed_process = 0;
std::atomic<int> postponements = 0;

MEMPROFD_NEXT(sigaction)
MEMPROFD_NEXT(signal)
MEMPROFD_NEXT(__sysv_signal)

bool IsCrash(int number) { return std::ranges::count(kCrashSignals, number) != 0; }
bool IsFatal(int number) { return IsCrash(number) || std::ranges::count(kStopRequests, number) != 0; }

void DieOf(int number) {
  const struct sigaction default_action{};
  Next_sigaction()(number, &default_action, nullptr);
  SystemCall(SYS_tgkill, ProcessId(), SystemCall(SYS_gettid), number);
  AllSignalsBlocked::AllowOnly({number});
}

void SendAgainSoon(int number) {
  postponed_process = ProcessId();
  postponed_signal = number;
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = number;
  const itimerspec soon{.it_value = {.tv_nsec = kPostponementNanoseconds}};
  int timer = 0;
  if (SystemCall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) != 0) DieOf(number);
  SystemCall(SYS_timer_settime, timer, 0, &soon, nullptr);
}

// The interrupted thread may itself hold a lock of the allocator, and has to run on to release it.
void OnFatalSignal(int number, siginfo_t* info, void* /*context*/) {
  const AllSignalsBlocked blocked;
  if (!IsRecorded()) return DieOf(number);
  const bool is_raised = (info->si_code == SI_USER || info->si_code == SI_TKILL) && info->si_pid == ProcessId();
  const int round = postponements++;
  const bool may_wait = !IsCrash(number) && !is_raised && round < kMaxPostponements;
  const int first = may_wait ? round / 2 : 0;
  if (EndRecordingForGood(first, may_wait ? first + 1 : kSnapshotAttempts, may_wait)) return DieOf(number);
  SendAgainSoon(number);
}

void Watch(int number);

// Stands in for a handler with SA_RESETHAND, after which the kernel has restored the default action.
void OnSignalOnce(int number, siginfo_t* info, void* context) {
  const struct sigaction action = shown_actions[number];
  if (IsRecorded()) Watch(number);
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(number, info, context);
  action.sa_handler(number);
}

bool IsStandIn(const struct sigaction& action) {
  return action.sa_sigaction == OnFatalSignal || action.sa_sigaction == OnSignalOnce;
}

// Looks at what is installed, and stands in for it if it leads to the default action.
void Watch(int number) {
  struct sigaction action{};
  Next_sigaction()(number, nullptr, &action);
  const bool is_default = action.sa_handler == SIG_DFL;
  const bool is_once = (action.sa_flags & SA_RESETHAND) != 0 && action.sa_handler != SIG_IGN;
  if (IsStandIn(action) || !(is_default || is_once)) return;
  shown_actions[number] = action;
  action.sa_sigaction = is_default ? OnFatalSignal : OnSignalOnce;
  action.sa_flags = SA_SIGINFO | (is_default ? SA_ONSTACK | SA_RESTART : action.sa_flags);
  Next_sigaction()(number, &action, nullptr);
}

sighandler_t SetHandler(sighandler_t (*set)(int, sighandler_t), int number, sighandler_t handler) {
  struct sigaction earlier{};
  earlier.sa_handler = set(number, handler);
  if (IsStandIn(earlier)) earlier = shown_actions[number];
  if (IsFatal(number) && IsRecorded()) Watch(number);
  return earlier.sa_handler;
}

}  // namespace

void WatchFatalSignals() {
  std::ranges::for_each(kCrashSignals, Watch);
  std::ranges::for_each(kStopRequests, Watch);
}

void DieOfPostponedSignal() {
  if (postponed_signal != 0 && postponed_process == ProcessId()) DieOf(postponed_signal);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

MEMPROFD_INTERPOSED int sigaction(int number, const struct sigaction* action, struct sigaction* earlier) noexcept {
  const int result = Next_sigaction()(number, action, earlier);
  if (result != 0 || !IsFatal(number)) return result;
  if (earlier != nullptr && IsStandIn(*earlier)) *earlier = shown_actions[number];
  if (action != nullptr && IsRecorded()) Watch(number);
  return 0;
}

MEMPROFD_INTERPOSED sighandler_t signal(int number, sighandler_t handler) noexcept {
  return SetHandler(Next_signal(), number, handler);
}

// What `signal` is in strict ISO C.
MEMPROFD_INTERPOSED sighandler_t __sysv_signal(int number, sighandler_t handler) noexcept {
  return SetHandler(Next___sysv_signal(), number, handler);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace memprofd::record
