#include "server/record/preload/snapshot.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "server/record/preload/folder.h"
#include "server/record/preload/gate.h"
#include "server/record/preload/large_blocks.h"

namespace memprofd::record {
namespace {

constexpr long kFirstTimeoutMilliseconds = 20;
constexpr int kMaxTimeoutDoublings = 4;
// The runtime dumps millions of live blocks in a second.
constexpr unsigned kFirstDeadlineSeconds = 30;
constexpr unsigned kLastDeadlineSeconds = 480;
constexpr std::uint64_t kRawDumpMagic = 0xff6d70726f667281;

// The caller may be on a small stack for signals.
alignas(16) std::array<char, 256 << 10> dumper_stack;
unsigned deadline_seconds = kFirstDeadlineSeconds;

void EndDumper(int number) {
  SystemCall(SYS_exit_group, number == SIGSYS ? kAllocatorBusy : number == SIGALRM ? kDeadlinePassed : kDumpCrashed);
}

// The dumper has one thread, so it would wait for a lock for ever. The filter turns the runtime's two ways of
// waiting into SIGSYS, which leaves the deadline for the unforeseen.
void RefuseToWait() {
  std::array<sock_filter, 8> steps = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_yield, 4, 0),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_futex, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[1])),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, static_cast<std::uint32_t>(FUTEX_CMD_MASK)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, FUTEX_WAIT, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{.len = steps.size(), .filter = steps.data()};
  const auto endings = {SIGSYS, SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGILL};
  struct sigaction action{};
  action.sa_handler = EndDumper;
  for (const int number : endings) sigaction(number, &action, nullptr);
  AllSignalsBlocked::AllowOnly(endings);
  SystemCall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  SystemCall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
  SystemCall(SYS_prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
  SystemCall(SYS_alarm, deadline_seconds);
}

// The runtime takes a block for free if the size in its header is 0.
void HideBlock(const void* block, std::size_t size) {
  ForgetBlock(block);
  auto* const stored_size = static_cast<std::uint64_t*>(const_cast<void*>(block)) - 2;
  if (*stored_size == size) *stored_size = 0;
}

// The runtime does not look at what `write` returns.
int CheckDump(long file) {
  std::array<std::uint64_t, 3> header{};  // Magic, version and size.
  SystemCall(SYS_pread64, file, header.data(), sizeof header, 0);
  if (header[0] == kRawDumpMagic && SystemCall(SYS_lseek, file, 0, SEEK_END) == static_cast<long>(header[2])) return 0;
  const long written = SystemCall(SYS_write, file, header.data(), sizeof header);
  return written < 0 ? static_cast<int>(-written) : header[0] == kRawDumpMagic ? EFBIG : kNotRawDump;
}

int RunDumper(void* argument) {
  const SnapshotRequest& request = *static_cast<const SnapshotRequest*>(argument);
  const long folder = KeepOnlyFolder();
  if (folder < 0) return static_cast<int>(-folder);
  OpenGateInChild();
  RefuseToWait();
  SaveMaps(folder, request.slot, kLatestMaps);

  const PathText partial = PathText() << request.slot << ".partial";
  const long file = SystemCall(SYS_openat, folder, partial.c_str(), O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW, 0600);
  if (file < 0) return static_cast<int>(-file);
  // The runtime takes 0 to 2 for the standard streams.
  const long report = SystemCall(SYS_fcntl, file, F_DUPFD, 3);
  if (report < 0) return report == -EINVAL ? EMFILE : static_cast<int>(-report);
  __sanitizer_set_report_fd(reinterpret_cast<void*>(report));  // NOLINT(performance-no-int-to-ptr)
  if (request.hidden_block != nullptr) HideBlock(request.hidden_block, request.hidden_size);
  FreeLargeBlocks();
  __memprof_profile_dump();

  if (const int failure = CheckDump(file)) {
    SystemCall(SYS_unlinkat, folder, partial.c_str(), 0);
    return failure;
  }
  const PathText whole = PathText() << request.slot << request.ending;
  return static_cast<int>(-SystemCall(SYS_renameat, folder, partial.c_str(), folder, whole.c_str()));
}

int AttemptSnapshot(const SnapshotRequest& request, int attempt) {
  CloseGate(kFirstTimeoutMilliseconds << std::min(attempt, kMaxTimeoutDoublings));
  // With no signal at its end, the child is unknown to the program's handlers, `wait` and `pthread_atfork`.
  const int dumper = clone(RunDumper, dumper_stack.end(), 0, const_cast<SnapshotRequest*>(&request));
  OpenGate();
  if (dumper < 0) return errno;
  int status = 0;
  const long waited = SystemCall(SYS_wait4, dumper, &status, __WALL, nullptr);
  if (waited < 0) return static_cast<int>(-waited);
  return WIFEXITED(status) ? WEXITSTATUS(status) : kDumpCrashed;
}

}  // namespace

int TakeSnapshot(const SnapshotRequest& request, int first, int end) {
  int failure = kNoFailure;
  for (int attempt = first; attempt < end; ++attempt) {
    failure = AttemptSnapshot(request, attempt);
    if (failure == kDeadlinePassed && deadline_seconds < kLastDeadlineSeconds) {
      deadline_seconds *= 2;
    } else if (failure != kAllocatorBusy) {
      break;
    }
  }
  return failure;
}

}  // namespace memprofd::record
