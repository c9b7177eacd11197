#include "server/record/group_witness.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <string>

namespace memprofd::record {

void GroupWitness::Start() {
  std::array<int, 2> ends{-1, -1};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  const Descriptor output(ends[0]);
  input_ = Descriptor(ends[1]);
  pid_ = fork();
  if (pid_ != 0) return;
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  dup2(output.get(), STDIN_FILENO);
  dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
  closefrom(STDERR_FILENO);
  execlp("cat", "cat", nullptr);
  _exit(EXIT_FAILURE);
}

void GroupWitness::Stop() {
  // One that has ended may have been reaped, and its number given away.
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) == 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  pid_ = 0;
}

bool GroupWitness::AlsoReceived(int number) {
  std::ifstream status("/proc/" + std::to_string(pid_) + "/status");
  std::uint64_t pending = 0;
  for (std::string word; status >> word;) {
    if (word == "ShdPnd:") status >> std::hex >> pending;
  }
  // Nothing else clears them.
  if (pending != 0) {
    Stop();
    Start();
  }
  const std::uint64_t bit = std::uint64_t{1} << (number - 1);
  const std::uint64_t known = unclaimed_ | pending;
  unclaimed_ = known & ~bit;
  return (known & bit) != 0;
}

}  // namespace memprofd::record
