#include "core/file/guarded_mapping.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "core/base/error.h"
#include "core/base/mutex.h"

namespace memprofd {
namespace {

// The handler may take no lock, so the mappings are listed in a fixed array of atomics. `start` is set last and
// cleared first.
struct MappingSlot {
  std::atomic<char*> start;
  std::atomic<std::size_t> size;
  std::atomic<bool> is_poisoned;
};

std::array<MappingSlot, GuardedMapping::kMaxMappings> mapping_slots;
Mutex mapping_slots_mutex;  // Among the threads that take a slot.
struct sigaction earlier_bus_action;

bool PoisonMappingAt(const void* address) {
  for (MappingSlot& slot : mapping_slots) {
    char* const start = slot.start;
    const std::size_t size = slot.size;
    const std::uintptr_t distance = reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
    // Looking at `start` again rules out the size of a mapping that took the slot meanwhile.
    if (start == nullptr || distance >= size || slot.start != start) continue;
    slot.is_poisoned = true;
    // The bare system call, as a wrapper need not be safe in a handler. ThreadSanitizer's also takes the kernel's
    // exchange of pages for a write that races with the other readers, who see the mark and drop what they read.
    constexpr long kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE;
    return syscall(SYS_mmap, start, size, long{PROT_READ}, kFlags, -1L, 0L) != -1;
  }
  return false;
}

void OnBusError(int signal_number, siginfo_t* info, void* /*context*/) {
  const int saved_errno = errno;
  const bool is_fault = info->si_code > 0;
  if (!is_fault || !PoisonMappingAt(info->si_addr)) {
    sigaction(signal_number, &earlier_bus_action, nullptr);
    if (!is_fault) raise(signal_number);  // A fault comes again by itself.
  }
  errno = saved_errno;
}

bool InstallBusHandler() {
  struct sigaction action{};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  return sigaction(SIGBUS, &action, &earlier_bus_action) == 0;
}

}  // namespace

GuardedMapping::GuardedMapping(const Descriptor& file, std::uint64_t size) {
  if (size == 0) return;
  [[maybe_unused]] static const bool is_installed = InstallBusHandler();

  const Lock lock(mapping_slots_mutex);
  while (mapping_slots[slot_].start != nullptr) {
    if (++slot_ == kMaxMappings) Fail(ErrorCode::kUnavailable, "{} files are mapped already; try again", kMaxMappings);
  }
  void* const start = mmap(nullptr, size, PROT_READ, MAP_SHARED, file.get(), 0);
  if (start == MAP_FAILED) throw Error::System("map", "the file", errno);
  bytes_ = {static_cast<const char*>(start), size};
  MappingSlot& slot = mapping_slots[slot_];
  slot.is_poisoned = false;
  slot.size = size;
  slot.start = static_cast<char*>(start);
}

GuardedMapping::~GuardedMapping() {
  if (!bytes_.empty()) munmap(mapping_slots[slot_].start.exchange(nullptr), bytes_.size());
}

bool GuardedMapping::IsPoisoned() const { return !bytes_.empty() && mapping_slots[slot_].is_poisoned; }

}  // namespace memprofd
