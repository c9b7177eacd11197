#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "server/record/collector.h"
#include "server/record/group_witness.h"
#include "server/record/program.h"

namespace memprofd::record {

// Runs a program in this process's place: it has the terminal and the process group, and gets the signals. SIGRTMIN
// alone is kept, and asks for a snapshot. The process has to have one thread, and its signals stay blocked afterwards.
class Supervisor {
 public:
  // Runs in a child process, so that signals are passed on meanwhile. What it throws is logged.
  using Task = std::function<void()>;

  // Keeps a request for a snapshot from ending a process that is still starting.
  static void BlockSnapshotSignal();

  Supervisor();

  // Gives the program's status, as from `wait`, once it and the recorded processes have ended and their events are
  // read. Throws if it does not start.
  int Run(const Program& program, Collector& collector, const Task& snapshot,
          std::optional<std::chrono::milliseconds> period);
  // For after `Run`. The run cannot be repeated, so it takes a second signal to end this process while it writes.
  static void WarnOfNextSignal();

  // Ends this process by the signal in the status, if there is one, and otherwise gives the exit status.
  static int PassOn(int status);

 private:
  void StartProgram(const Program& program, const std::string& channel);
  pid_t StartTask(const Task& task) const;
  int AwaitSignal(std::chrono::milliseconds limit) const;
  void Forward(int number);
  void Reap();
  void PassDeathOn();
  std::set<pid_t> Programs() const;

  sigset_t handled_{};
  sigset_t original_mask_{};
  pid_t program_ = 0;
  std::optional<int> program_status_;
  pid_t task_ = 0;
  std::optional<GroupWitness> witness_;
  std::set<std::pair<pid_t, int>> signalled_;
};

}  // namespace memprofd::record
