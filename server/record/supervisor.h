#pragma once

#include <sys/types.h>

#include <chrono>
#include <csignal>
#include <functional>
#include <optional>
#include <set>
#include <utility>

#include "server/record/group_witness.h"
#include "server/record/program.h"
#include "server/record/recording_folder.h"

namespace memprofd::record {

// Runs a program in this process's place: it has the terminal and the process group, and gets the signals. SIGRTMIN
// alone is kept, and asks for a snapshot. The process has to have one thread, and its signals stay blocked afterwards.
class Supervisor {
 public:
  // Runs in a child process, so that signals are passed on meanwhile. What it throws is logged.
  using Task = std::function<void()>;

  Supervisor();

  // Gives the program's status, as from `wait`, once it and every recorded process have ended. Throws if it does not
  // start.
  int Run(const Program& program, const RecordingFolder& folder, const Task& snapshot,
          std::optional<std::chrono::milliseconds> period);
  // Gives the task's status. A signal that asks this process to end ends the task.
  int RunToEnd(const Task& task);

  // Ends this process by the signal in the status, if there is one, and otherwise gives the exit status.
  static int PassOn(int status);

 private:
  void StartProgram(const Program& program);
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
