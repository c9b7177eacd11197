#include "server/record/supervisor.h"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include "core/base/error.h"
#include "core/base/signal_set.h"

namespace memprofd::record {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::array kEndingSignals = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
constexpr std::array kOtherPassedSignals = {SIGABRT, SIGALRM, SIGCONT, SIGPWR, SIGUSR1, SIGUSR2, SIGWINCH};
// For a script that starts the program in the background, and ends.
constexpr auto kStartGrace = 1s;
// After this long with only processes that outlive the program, the user is told.
constexpr auto kSilenceLimit = 3s;

void ChangeMask(int how, const sigset_t& signals) { sigprocmask(how, &signals, nullptr); }

}  // namespace

void Supervisor::BlockSnapshotSignal() { ChangeMask(SIG_BLOCK, SignalSetOf({SIGRTMIN})); }

Supervisor::Supervisor() : handled_(SignalSetOf(kEndingSignals)) {
  for (const int number : kOtherPassedSignals) sigaddset(&handled_, number);
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&handled_, number);
  sigaddset(&handled_, SIGCHLD);
  sigset_t blocked = handled_;
  // The reader of standard error may be gone, and the profile is wanted all the same.
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGXFSZ);
  sigprocmask(SIG_BLOCK, &blocked, &original_mask_);
  sigdelset(&original_mask_, SIGRTMIN);
  std::signal(SIGCHLD, SIG_DFL);
  // Servers that go into the background become children of this process.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void Supervisor::StartProgram(const Program& program, const std::string& channel) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error::System("run", program.name(), errno);
  const Descriptor failures(ends[0]);
  Descriptor report(ends[1]);
  program_ = fork();
  if (program_ < 0) throw Error::System("run", program.name(), errno);
  int failure = 0;
  if (program_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    failure = program.Exec(channel);
    _exit(write(report.get(), &failure, sizeof failure) > 0 ? EXIT_FAILURE : EXIT_SUCCESS);
  }
  report = Descriptor();
  // Every module of the recording stays open. The program keeps the limit that it was given.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  if (read(failures.get(), &failure, sizeof failure) > 0)
    throw Error(ErrorCode::kSystem, program.WhyNotStarted(failure));
}

pid_t Supervisor::StartTask(const Task& task) const {
  const pid_t child = fork();
  if (child < 0) throw Error::System("start", "the writer of the profile", errno);
  if (child > 0) return child;
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  ChangeMask(SIG_UNBLOCK, SignalSetOf(kEndingSignals));
  try {
    task();
    _exit(EXIT_SUCCESS);
  } catch (const std::bad_alloc&) {
    spdlog::error("out of memory");
  } catch (const std::exception& error) {
    spdlog::error("{}", error.what());
  }
  _exit(EXIT_FAILURE);
}

int Supervisor::AwaitSignal(std::chrono::milliseconds limit) const {
  const timespec time{.tv_nsec = std::chrono::nanoseconds(limit).count()};
  return sigtimedwait(&handled_, nullptr, &time);
}

// The program, or after its end the processes that it left. As children, they keep their numbers until they are reaped.
std::set<pid_t> Supervisor::Programs() const {
  if (!program_status_) return {program_};
  std::set<pid_t> children;
  std::ifstream list("/proc/thread-self/children");
  for (pid_t child = 0; list >> child;) {
    if (child != task_ && child != witness_->pid()) children.insert(child);
  }
  return children;
}

void Supervisor::Forward(int number) {
  const bool is_for_group = witness_->AlsoReceived(number);
  for (const pid_t child : Programs()) {
    const bool has_it = is_for_group && getpgid(child) == getpgrp();
    if (!has_it) kill(child, number);
    // The children of one that had it from the group have it too.
    if (!has_it && std::ranges::count(kEndingSignals, number) != 0) signalled_.emplace(child, number);
  }
}

// A script that a passed signal has killed leaves the program running, which the signal was meant for.
void Supervisor::PassDeathOn() {
  const int number = WIFSIGNALED(*program_status_) ? WTERMSIG(*program_status_) : 0;
  if (!signalled_.contains({program_, number})) return;
  for (const pid_t child : Programs()) {
    if (signalled_.emplace(child, number).second) kill(child, number);
  }
}

void Supervisor::Reap() {
  int status = 0;
  for (pid_t child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
    if (WIFSTOPPED(status)) {
      // A program that suspends itself has to give the shell its prompt back.
      if (child == program_ && WSTOPSIG(status) == SIGTSTP) raise(SIGTSTP);
    } else if (child == task_) {
      task_ = 0;
    } else if (child == program_ && !program_status_) {
      program_status_ = status;
    }
  }
}

int Supervisor::Run(const Program& program, Collector& collector, const Task& snapshot,
                    std::optional<std::chrono::milliseconds> period) {
  StartProgram(program, collector.shared_file().variable());
  witness_.emplace();
  Clock::time_point last_snapshot = Clock::now();
  Clock::time_point last_use = last_snapshot;
  Clock::time_point time_to_tell;
  bool wants_snapshot = false;
  for (bool is_over = false; !is_over;) {
    collector.Wait();
    const bool was_running = !program_status_;
    bool has_child_news = false;
    for (int number = 0; (number = AwaitSignal(0ms)) > 0;) {
      has_child_news |= number == SIGCHLD;
      wants_snapshot |= number == SIGRTMIN;
      if (number == SIGRTMIN) witness_->AlsoReceived(number);
      if (number != SIGRTMIN && number != SIGCHLD) Forward(number);
    }
    if (has_child_news) Reap();
    is_over = program_status_ && Programs().empty();
    collector.Read();
    const Clock::time_point now = Clock::now();
    if (program_status_ && !is_over) {
      if (was_running) time_to_tell = now + kSilenceLimit;
      if (was_running || collector.HasWantedProcess()) last_use = now;
      PassDeathOn();
      if (is_over = now > last_use + kStartGrace; is_over) {
        spdlog::warn(
            "{} left a process behind, which is not waited for; to record all of it, end the script with 'wait'",
            program.name());
      } else if (now > time_to_tell) {
        time_to_tell = Clock::time_point::max();
        spdlog::warn("{} has ended, but recorded processes go on; Ctrl-C or 'kill {}' is passed to them",
                     program.name(), getpid());
      }
    }

    // The period counts from the end of a snapshot, so that a short one cannot keep the machine busy.
    if (task_ != 0) {
      last_snapshot = now;
      continue;
    }
    collector.ReleaseShadows();
    if (!is_over && collector.has_started() && (wants_snapshot || (period && now >= last_snapshot + *period))) {
      task_ = StartTask(snapshot);
      wants_snapshot = false;
    }
  }
  // A thread's ring is closed in the round after the one that first sees it.
  collector.Read();
  collector.shared_file().header().is_closed = true;
  witness_.reset();
  if (task_ != 0) {
    kill(task_, SIGTERM);
    waitpid(task_, nullptr, 0);
  }
  // These were for the program.
  while (AwaitSignal(0ms) > 0) {
  }
  return *program_status_;
}

void Supervisor::WarnOfNextSignal() {
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) {
    constexpr std::string_view kMessage = "memprofd: still writing the profile; send the signal again to give it up\n";
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  constexpr std::array kFromUser = {SIGINT, SIGQUIT, SIGTERM};
  for (const int number : kFromUser) sigaction(number, &action, nullptr);
  ChangeMask(SIG_UNBLOCK, SignalSetOf(kFromUser));
}

int Supervisor::PassOn(int status) {
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  // A core file of memprofd would help nobody.
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(WTERMSIG(status), SIG_DFL);
  raise(WTERMSIG(status));
  ChangeMask(SIG_UNBLOCK, SignalSetOf({WTERMSIG(status)}));
  return 128 + WTERMSIG(status);  // The first process of a container cannot signal itself.
}

}  // namespace memprofd::record
