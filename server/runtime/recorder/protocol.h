#pragma once

// What the recorder library and `memprofd record` share.
//
// `record` makes one sparse memory file, and every recorded process maps the parts of it that it needs:
//
//   0               the Header, with a RingState for each ring
//   kRingsOffset    the rings. Each thread writes its events to a ring of its own, and `record` reads them
//   kShadowBytes*n  the access counters of one instrumented process, for n = 1, 2, ...
//
// An event is published by one store, and the file outlives the process. So whatever ends a process, `record` has
// all that it did. The two sides are always of one build, so nothing here is a stored format.

#include <linux/futex.h>
#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace memprofd::recorder {

// "PID:DESCRIPTOR:NAME:SECRET". A process opens the file as /proc/PID/fd/DESCRIPTOR. Where it may not, it sends
// SECRET to the abstract socket NAME, and gets a descriptor back.
inline constexpr const char* kChannelVariable = "MEMPROF_RECORD";
inline constexpr std::size_t kSecretLength = 32;

// The runtime's stacks and dump are not needed. Its signal handlers would turn a crash into exit status 1, and it
// would abort where malloc returns null. The user's options follow these, and win.
inline constexpr const char* kMemProfOptions =
    "malloc_context_size=0:dump_at_exit=0:allocator_may_return_null=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0";
inline constexpr const char* kMemProfOptionsWithDump =
    "malloc_context_size=255:allocator_may_return_null=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0";
// AddressSanitizer refuses to start unless it is the first library.
inline constexpr const char* kAsanOptions = "verify_asan_link_order=0";

inline constexpr std::uint64_t kPageBytes = 4096;
inline constexpr std::uint32_t kMaxRings = 16'384;
inline constexpr std::uint64_t kRingWords = 32'768;
inline constexpr std::uint64_t kRingBytes = kRingWords * sizeof(std::uint64_t);
inline constexpr std::uint32_t kMaxFrames = 1024;
inline constexpr std::uint32_t kMaxTextBytes = 4096;
inline constexpr std::uint32_t kMaxHistogramBytes = 4096;

// Instrumented code adds to a 64-bit counter for each 64 bytes of memory, or with histograms to a byte for each 8.
// Either way the counter is at an eighth of the address.
inline constexpr std::uint64_t kShadowBytes = std::uint64_t{1} << 44;
inline constexpr std::uint64_t kCounterSpan = 64;

struct ShadowRange {
  std::uint64_t begin;
  std::uint64_t end;

  // The counters of a block that is not empty.
  static ShadowRange Of(std::uint64_t address, std::uint64_t size, bool is_histogram) {
    const std::uint64_t width = is_histogram ? 1 : sizeof(std::uint64_t);
    return {(address >> 3) & ~(width - 1), ((address + size - 1) >> 3 | (width - 1)) + 1};
  }
  std::uint64_t Sum(const std::uint8_t* shadow, bool is_histogram) const {
    std::uint64_t sum = 0;
    if (is_histogram) {
      for (std::uint64_t at = begin; at < end; ++at) sum += shadow[at];
    } else {
      for (std::uint64_t at = begin; at < end; at += 8) sum += *reinterpret_cast<const std::uint64_t*>(shadow + at);
    }
    return sum;
  }
};

// A robust mutex that its owner locks and never unlocks. The kernel marks it when that thread ends, in any way and in
// any namespace.
struct Presence {
  pthread_mutex_t mutex;

  bool HasEnded() const { return (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_ACQUIRE) & FUTEX_OWNER_DIED) != 0; }
};

struct RingState {
  enum Use : std::uint32_t { kFree, kClaimed, kOpen };

  // Both count words since the ring was opened. They lie apart, since each side writes one all the time.
  alignas(64) std::atomic<std::uint64_t> written;
  alignas(64) std::atomic<std::uint64_t> read;
  std::atomic<std::uint32_t> is_writer_waiting;  // A futex.
  std::atomic<Use> use;
  std::uint32_t process;
  Presence writer;
};

struct Header {
  std::array<char, kSecretLength> secret;
  std::uint32_t max_rings;
  std::uint32_t max_shadows;
  bool uses_cycle_counter;  // For times; otherwise they are nanoseconds of CLOCK_MONOTONIC.
  bool uses_general_unwinder;
  bool keeps_runtime_dump;  // The user has asked LLVM's runtime for a raw dump too.
  Presence reader;

  std::atomic<bool> is_closed;  // Nothing more will be read.
  std::atomic<std::uint32_t> last_process;
  std::atomic<std::uint32_t> last_shadow;
  std::atomic<std::uint32_t> rings_in_use;  // No ring from this one on has been claimed yet.
  std::atomic<std::uint32_t> threads_past_limit;
  std::atomic<std::uint32_t> threads_without_memory;

  alignas(64) std::atomic<std::uint32_t> wants_reader;  // A futex.
  std::array<RingState, kMaxRings> rings;
};

inline constexpr std::uint64_t kRingsOffset = (sizeof(Header) + kPageBytes - 1) / kPageBytes * kPageBytes;

// An event is an EventHead, a time, and the words that are listed here. A text ends the event, and has a NUL.
enum class EventKind : std::uint8_t {
  kAllocate,       // Address, size, and the return addresses that follow the kept ones, outermost first.
  kFree,           // Address. With kCountsAccesses also their number, and any histogram.
  kReallocFailed,  // The block of the kFree before is still there.
  kSkip,           // Fills the end of one half of the ring. It has no time.
  kStart,          // Process id, and after `exec` the path that it was given.
  kFork,           // The number that the child will have.
  kExec,           // The path of a program that is about to start.
  kExecFailed,     // The same path.
  kModule,         // Load bias, first and last address, length of the build id, 4 words of it, and the path.
  kModulesEnd,     // Makes the kModule events before it take effect.
  kShadow,         // Which part of the file has the access counters.
  kThreadExit,     // The thread ends, but maybe not its process.
  kExit,
  kMissed,  // A Blindness, and a path.
};

// The flags of kAllocate and kFree.
inline constexpr std::uint8_t kCountsAccesses = 1;
inline constexpr std::uint8_t kIsRealloc = 2;      // Its kFree comes first.
inline constexpr std::uint8_t kIsLateRealloc = 4;  // A sanitizer's, whose kFree comes second, if at all.
inline constexpr std::uint8_t kIsThroughHook = 8;  // The stack starts within a sanitizer's runtime.
inline constexpr std::uint8_t kIsStackCut = 16;
// Those of kModule, kModulesEnd and kShadow.
inline constexpr std::uint8_t kIsProgram = 1;
inline constexpr std::uint8_t kIsRecorder = 2;
inline constexpr std::uint8_t kReplacesModules = 1;
inline constexpr std::uint8_t kIsHistogram = 1;

// What a process knows that it cannot see.
enum class Blindness : std::uint64_t { kOwnAllocator, kOtherNamespace, kNoShadow };

// Packed by hand, so that it stays in one register.
struct EventHead {
  static EventHead Of(EventKind kind, std::uint8_t flags, std::uint64_t words, std::uint16_t cpu = 0,
                      std::uint64_t kept_frames = 0) {
    return {static_cast<std::uint64_t>(kind) | std::uint64_t{flags} << 8 | words << 16 | std::uint64_t{cpu} << 32 |
            kept_frames << 48};
  }

  EventKind kind() const { return static_cast<EventKind>(bits & 0xff); }
  bool Has(std::uint8_t flag) const { return (bits >> 8 & flag) != 0; }
  // With the head.
  std::uint64_t words() const { return bits >> 16 & 0xffff; }
  std::uint16_t cpu() const { return bits >> 32 & 0xffff; }
  // How many outer frames are those of the thread's previous stack.
  std::uint64_t kept_frames() const { return bits >> 48; }

  std::uint64_t bits;
};

inline constexpr std::uint32_t kBuildIdWords = 4;

}  // namespace memprofd::recorder
