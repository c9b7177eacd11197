#include "server/runtime/recorder/channel.h"

#include <fcntl.h>
#include <sys/rseq.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>

namespace memprofd::recorder {
namespace {

Header* shared_header;
std::array<Writer*, kMaxRings> writers;  // By ring.
// One mapped page at the start of an earlier shadow part, from which MapAgain reaches the later ones.
ShadowPart shadow_anchor;

std::string_view TakeField(std::string_view& rest) {
  const std::string_view field(rest.begin(), std::ranges::find(rest, ':'));
  rest.remove_prefix(std::min(field.size() + 1, rest.size()));
  return field;
}

long OpenThroughProc(std::string_view process, std::string_view descriptor) {
  std::array<char, 64> path{};
  if (process.size() + descriptor.size() > path.size() / 2) return -1;
  char* end = path.data();
  for (const std::string_view part : {std::string_view("/proc/"), process, std::string_view("/fd/"), descriptor}) {
    for (const char letter : part) *end++ = letter;
  }
  return SystemCall(SYS_openat, AT_FDCWD, path.data(), O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

long AskForDescriptor(std::string_view name, std::string_view secret) {
  constexpr timeval kTimeout{.tv_sec = 10};
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.size() >= sizeof address.sun_path) return -1;
  __builtin_memcpy(address.sun_path + 1, name.data(), name.size());
  const long socket = SystemCall(SYS_socket, AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  if (socket < 0) return -1;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr reply{.msg_control = control.data(), .msg_controllen = control.size()};
  // Binding to the family alone gives the socket a name of its own, for the reply.
  const bool has_reply = SystemCall(SYS_bind, socket, &address, sizeof address.sun_family) == 0 &&
                         SystemCall(SYS_connect, socket, &address, sizeof address.sun_family + 1 + name.size()) == 0 &&
                         SystemCall(SYS_setsockopt, socket, SOL_SOCKET, SO_RCVTIMEO, &kTimeout, sizeof kTimeout) == 0 &&
                         SystemCall(SYS_write, socket, secret.data(), secret.size()) > 0 &&
                         SystemCall(SYS_recvmsg, socket, &reply, MSG_CMSG_CLOEXEC) >= 0 &&
                         reply.msg_controllen >= CMSG_LEN(sizeof(int));
  SystemCall(SYS_close, socket);
  return has_reply ? *reinterpret_cast<const int*>(CMSG_DATA(CMSG_FIRSTHDR(&reply))) : -1;
}

Address MapShared(long file, std::uint64_t offset, std::uint64_t bytes) {
  const long mapped = SystemCall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, offset);
  if (mapped < 0) return 0;
  SystemCall(SYS_madvise, mapped, bytes, MADV_DONTDUMP);
  return mapped;
}

// Closes the descriptor. After `record` has ended, its process id may be another's, so the file has to prove itself.
bool MapHeader(long file, std::string_view secret) {
  if (file < 0) return false;
  std::array<char, kSecretLength> found{};
  if (SystemCall(SYS_pread64, file, found.data(), found.size(), 0) > 0 &&
      secret == std::string_view(found.data(), found.size())) {
    shared_header = PointerAt<Header>(MapShared(file, 0, kRingsOffset));
  }
  if (shared_header != nullptr) {
    shadow_anchor.number = std::min(shared_header->last_shadow.load(), shared_header->max_shadows);
    shadow_anchor.address = MapShared(file, shadow_anchor.number * kShadowBytes, kPageBytes);
  }
  SystemCall(SYS_close, file);
  return shared_header != nullptr;
}

// The part of the file that starts `distance` after what is mapped at `source`.
Address MapFurther(Address source, std::uint64_t distance, std::uint64_t bytes) {
  const Address both = MapAgain(source, distance + bytes);
  if (both == 0) return 0;
  SystemCall(SYS_munmap, both, distance);
  return both + distance;
}

void WakeReader() {
  if (shared_header->wants_reader.exchange(1) == 0) SystemCall(SYS_futex, &shared_header->wants_reader, FUTEX_WAKE, 1);
}

// Gives kMaxRings if all are taken.
std::uint32_t ClaimRing() {
  for (std::uint32_t ring = 0; ring < std::min(shared_header->max_rings, kMaxRings); ++ring) {
    std::atomic<RingState::Use>& use = shared_header->rings[ring].use;
    RingState::Use expected = RingState::kFree;
    if (use.load() != expected || !use.compare_exchange_strong(expected, RingState::kClaimed)) continue;
    for (std::uint32_t count = shared_header->rings_in_use.load(); count <= ring;) {
      shared_header->rings_in_use.compare_exchange_weak(count, ring + 1);
      WakeReader();  // It frees the rings of the threads that have ended.
    }
    return ring;
  }
  return kMaxRings;
}

void Hold(Presence& presence, bool has_robust_list) {
  if (has_robust_list) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    libc.pthread_mutex_init(&presence.mutex, &attributes);
    libc.pthread_mutex_lock(&presence.mutex);
    return;
  }
  // After a bare `clone` the kernel has no list of this thread's robust mutexes, and the C library has its parent's.
  static robust_list_head head;
  static robust_list only;
  only.next = &head.list;
  head.list.next = &only;
  head.futex_offset = static_cast<long>(AddressOf(&presence.mutex.__data.__lock) - AddressOf(&only));
  presence.mutex.__data.__lock = static_cast<int>(SystemCall(SYS_gettid));
  SystemCall(SYS_set_robust_list, &head, sizeof head);
}

}  // namespace

bool OpenChannel(const char* variable) {
  std::string_view secret = variable;
  const std::string_view process = TakeField(secret);
  const std::string_view descriptor = TakeField(secret);
  const std::string_view name = TakeField(secret);
  return MapHeader(OpenThroughProc(process, descriptor), secret) || MapHeader(AskForDescriptor(name, secret), secret);
}

Header* SharedHeader() { return shared_header; }

ShadowPart MapShadowPart() {
  if (shared_header == nullptr || shadow_anchor.address == 0) return {};
  const std::uint32_t number = ++shared_header->last_shadow;
  if (number > shared_header->max_shadows) return {};
  // The address space holds only a few parts at a time.
  for (; shadow_anchor.number < number; ++shadow_anchor.number) {
    const Address next = MapFurther(shadow_anchor.address, kShadowBytes, kPageBytes);
    if (next == 0) return {};
    SystemCall(SYS_munmap, shadow_anchor.address, kPageBytes);
    shadow_anchor.address = next;
  }
  return {MapAgain(shadow_anchor.address, kShadowBytes), number};
}

Writer* Writer::Open(std::uint32_t process, bool has_robust_list) {
  const std::uint32_t ring = ClaimRing();
  if (ring == kMaxRings) {
    ++shared_header->threads_past_limit;
    return nullptr;
  }
  RingState& state = shared_header->rings[ring];
  Writer*& writer = writers[ring];
  if (writer == nullptr) writer = PointerAt<Writer>(MapPrivate(sizeof(Writer)));
  if (writer != nullptr && writer->words_ == nullptr) {
    const std::uint64_t offset = kRingsOffset + ring * kRingBytes;
    writer->words_ = PointerAt<std::uint64_t>(MapFurther(AddressOf(shared_header), offset, kRingBytes));
  }
  if (writer == nullptr || writer->words_ == nullptr) {
    state.use = RingState::kFree;
    ++shared_header->threads_without_memory;
    return nullptr;
  }
  writer->state_ = &state;
  writer->cpu_ =
      PointerAt<std::int32_t>(AddressOf(__builtin_thread_pointer()) + __rseq_offset + offsetof(rseq, cpu_id));
  writer->written_ = 0;
  writer->limit_ = kRingWords / 2;
  writer->process_ = state.process = process;
  writer->uses_cycle_counter_ = shared_header->uses_cycle_counter;
  writer->uses_general_unwinder_ = shared_header->uses_general_unwinder;
  writer->unwinder_.Forget();
  state.written = state.read = 0;
  Hold(state.writer, has_robust_list);
  state.use = RingState::kOpen;
  return writer;
}

std::uint64_t Writer::MonotonicNanoseconds() {
  timespec now;
  libc.clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * std::uint64_t{1'000'000'000} + now.tv_nsec;
}

// The reader is woken for each half of the ring, and reads it while the other half fills.
void Writer::StartNextHalf() {
  constexpr std::uint64_t kHalf = kRingWords / 2;
  static_assert(kMaxFrames + kMaxTextBytes < kHalf, "any event fits in a half");
  const std::uint64_t half_end = limit_;
  if (written_ < half_end) {
    words_[written_ % kRingWords] = EventHead::Of(EventKind::kSkip, 0, half_end - written_).bits;
    written_ = half_end;
    Publish();
  }
  if (state_->read.load(std::memory_order_acquire) < half_end) WakeReader();
  AwaitRead(half_end - kHalf);
  limit_ = half_end + kHalf;
}

void Writer::AwaitRead(std::uint64_t position) {
  constexpr timespec kCheckPeriod{.tv_nsec = 100'000'000};
  while (state_->read.load() < position) {
    // From here on the events are written over each other, and never read.
    if (shared_header->reader.HasEnded()) shared_header->is_closed = true;
    if (shared_header->is_closed) return;
    state_->is_writer_waiting = 1;
    WakeReader();
    if (state_->read.load() < position) SystemCall(SYS_futex, &state_->is_writer_waiting, FUTEX_WAIT, 1, &kCheckPeriod);
  }
}

void Writer::Send(EventKind kind, std::initializer_list<std::uint64_t> words, std::string_view text,
                  std::uint8_t flags) {
  const std::size_t length = std::min<std::size_t>(text.size(), kMaxTextBytes);
  std::uint64_t* next = Begin(kind, flags, 2 + words.size() + length / sizeof(std::uint64_t) + 1);
  for (const std::uint64_t word : words) *next++ = word;
  next[length / sizeof(std::uint64_t)] = 0;
  __builtin_memcpy(next, text.data(), length);
  Publish();
}

}  // namespace memprofd::recorder
