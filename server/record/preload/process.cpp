#include "server/record/preload/process.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>

#include <cstdlib>

#include "server/record/preload/fatal_signals.h"
#include "server/record/preload/folder.h"
#include "server/record/preload/gate.h"
#include "server/record/preload/large_blocks.h"
#include "server/record/preload/listener.h"
#include "server/record/preload/snapshot.h"

namespace memprofd::record {
namespace {

constexpr long kTimeoutMillisecondsBeforeFork = 30;

Board* board = nullptr;
int recorded_process = 0;
bool has_own_log_path = false;

// Null in a forked child that has not allocated yet. Most of those only exec, and cost nothing.
std::atomic<ProcessSlot*> own_slot = nullptr;
std::uint32_t parent_slot = kNoParent;
constinit ProcessSlot slot_past_limit{};

std::atomic<bool> is_dump_outdated = false;
std::atomic<std::uint32_t> snapshot_lock = 0;
bool is_recording_over = false;  // Guarded by the lock.
[[gnu::tls_model("initial-exec")]] thread_local bool has_closed_gate = false;

// Signals have to be blocked meanwhile.
void LockSnapshots() {
  while (snapshot_lock.exchange(1) != 0) WaitWhileEqual(snapshot_lock, 1);
}

void UnlockSnapshots() {
  snapshot_lock = 0;
  WakeAll(snapshot_lock);
}

std::uint32_t SlotNumber(const ProcessSlot* slot) {
  return slot == &slot_past_limit ? kMaxProcesses : static_cast<std::uint32_t>(slot - board->slots.data());
}

ProcessSlot& ClaimSlot() {
  const std::uint32_t number = board->process_count++;
  ProcessSlot& slot = number < kMaxProcesses ? board->slots[number] : slot_past_limit;
  slot.parent = parent_slot;
  slot.answered = board->requests.load();
  slot.pid = recorded_process;
  own_slot = &slot;
  return slot;
}

// The caller holds the lock.
int UpdateDump(int first_attempt = 0, int end_attempt = kSnapshotAttempts) {
  ProcessSlot& slot = own_slot != nullptr ? *own_slot : ClaimSlot();
  if (is_recording_over || &slot == &slot_past_limit) return kNoFailure;
  is_dump_outdated = false;
  return slot.failure = TakeSnapshot({SlotNumber(&slot), kLatestDump}, first_attempt, end_attempt);
}

void AnswerRequest() {
  LockSnapshots();
  UpdateDump();
  is_dump_outdated = true;  // Accesses and lifetimes go on without any allocation.
  UnlockSnapshots();
}

void StartAnswering(ProcessSlot& slot) {
  if (&slot != &slot_past_limit) StartListener(board->requests, slot.answered, AnswerRequest);
}

// What a forked child has before its first block is its parent's, and is taken off its later snapshots.
void NoteInheritance(const void* first_block, std::size_t size) {
  if (!IsRecorded()) return;
  const AllSignalsBlocked blocked;
  LockSnapshots();
  if (own_slot == nullptr) {
    ProcessSlot& slot = ClaimSlot();
    // There is no other thread yet, so a second attempt would find the same locks.
    if (&slot != &slot_past_limit) {
      slot.inherited_failure = TakeSnapshot({SlotNumber(&slot), kInheritedDump, first_block, size}, 0, 1);
    }
    StartAnswering(slot);
  }
  UnlockSnapshots();
}

void AfterAllocation(const void* block, std::size_t size) {
  if (!is_dump_outdated.load(std::memory_order_relaxed)) {
    if (own_slot == nullptr) NoteInheritance(block, size);
    is_dump_outdated = true;
  }
  if (size > kLargestSmallBlock) {
    // The runtime keeps 32 bits of a size, and divides by them.
    const auto kept_size = static_cast<std::uint32_t>(size);
    if (kept_size != 0) RememberLargeBlock(block);
    if (ProcessSlot* const slot = own_slot; slot != nullptr && kept_size != size) slot->has_huge_block = true;
  }
  PassGate();
}

void BeforeRelease(const void* block) {
  PassGate();
  ForgetBlock(block);
}

void BeforeFork() {
  has_closed_gate = __libc_single_threaded == 0;
  if (has_closed_gate) CloseGate(kTimeoutMillisecondsBeforeFork);
}

void AfterForkInParent() {
  if (has_closed_gate) OpenGate();
}

void AfterForkInChild() {
  OpenGateInChild();
  if (own_slot != nullptr) parent_slot = SlotNumber(own_slot);
  own_slot = nullptr;
  is_dump_outdated = false;
  snapshot_lock = 0;
  recorded_process = ProcessId();
}

// What follows the prefix, or null.
const char* AfterPrefix(const char* text, const char* prefix) {
  while (*prefix != '\0' && *text == *prefix) ++text, ++prefix;
  return *prefix == '\0' ? text : nullptr;
}

// The C library has not started yet, so `getenv` knows nothing.
const char* FindVariable(char** environment, const char* name) {
  for (; *environment != nullptr; ++environment) {
    const char* const rest = AfterPrefix(*environment, name);
    if (rest != nullptr && *rest == '=') return rest + 1;
  }
  return nullptr;
}

[[gnu::constructor]] void StartRecording(int /*count*/, char** /*arguments*/, char** environment) {
  const char* const folder = FindVariable(environment, kFolderVariable);
  if (folder == nullptr || __memprof_profile_dump == nullptr || __sanitizer_install_malloc_and_free_hooks == nullptr ||
      __sanitizer_set_report_fd == nullptr || !ReserveLargeBlockTable()) {
    return;
  }
  board = JoinFolder(folder);
  if (board == nullptr) return;
  for (const char* at = FindVariable(environment, "MEMPROF_OPTIONS"); at != nullptr && *at != '\0'; ++at) {
    has_own_log_path |= AfterPrefix(at, "log_path=") != nullptr;
  }

  recorded_process = ProcessId();
  ProcessSlot& slot = ClaimSlot();
  SaveFirstMaps(SlotNumber(&slot));
  __sanitizer_install_malloc_and_free_hooks(AfterAllocation, BeforeRelease);
  // As the first to be registered, these run next to the fork itself.
  pthread_atfork(BeforeFork, AfterForkInParent, AfterForkInChild);
  at_quick_exit(EndRecording);
  WatchFatalSignals();
  StartAnswering(slot);
}

}  // namespace

bool IsRecorded() { return board != nullptr && recorded_process == ProcessId(); }

void EndRecording() {
  if (!IsRecorded()) return;
  const AllSignalsBlocked blocked;
  EndRecordingForGood(0, kSnapshotAttempts, /*may_give_way=*/false);
  UnlockSnapshots();
  DieOfPostponedSignal();
}

bool EndRecordingForGood(int first_attempt, int end_attempt, bool may_give_way) {
  LockSnapshots();
  if (UpdateDump(first_attempt, end_attempt) == kAllocatorBusy && may_give_way) {
    UnlockSnapshots();
    return false;
  }
  is_recording_over = true;
  own_slot.load()->has_ended = true;
  return true;
}

Departure::Departure() {
  if (!IsRecorded() || own_slot == nullptr) return;
  process_ = recorded_process;
  const AllSignalsBlocked blocked;
  LockSnapshots();
  // A search of PATH tries one exec after another.
  if (is_dump_outdated) UpdateDump();
  own_slot.load()->has_ended = true;
  UnlockSnapshots();
}

Departure::~Departure() {
  if (process_ != 0 && process_ == recorded_process) own_slot.load()->has_ended = is_recording_over;
}

void RedirectRuntimeLog() {
  if (!has_own_log_path) __sanitizer_set_report_path(RuntimeLogPath().c_str());
}

void DiscardRuntimeLog() {
  if (has_own_log_path) return;
  const long sink = SystemCall(SYS_memfd_create, "discarded", MFD_CLOEXEC);
  if (sink >= 0) __sanitizer_set_report_fd(reinterpret_cast<void*>(sink));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace memprofd::record
