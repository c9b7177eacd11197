#include "server/record/shared_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <iterator>
#include <random>

#include "core/base/error.h"

namespace memprofd::record {
namespace {

using recorder::kRingBytes;
using recorder::kRingsOffset;
using recorder::kShadowBytes;

// It is sparse, so only `ulimit -f` makes it smaller.
constexpr std::uint64_t kSharedFileBytes = std::uint64_t{1} << 62;

std::string RandomHexDigits() {
  std::random_device random;
  std::string digits;
  while (digits.size() < recorder::kSecretLength) digits += fmt::format("{:08x}", random());
  return digits;
}

// The kernel offers this clock only if it is steady and the same on all processors.
bool IsCycleCounterReliable() {
  std::ifstream clocks("/sys/devices/system/clocksource/clocksource0/available_clocksource");
  return std::count(std::istream_iterator<std::string>(clocks), {}, "tsc") != 0;
}

Descriptor ListenAt(const std::string& name) {
  Descriptor listener(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(address.sun_path + 1, name.size());
  const auto length = static_cast<socklen_t>(sizeof address.sun_family + 1 + name.size());
  if (bind(listener.get(), reinterpret_cast<sockaddr*>(&address), length) != 0) {
    throw Error::System("create", "the recorder's socket", errno);
  }
  return listener;
}

}  // namespace

SharedFile::SharedFile(const RecorderOptions& options)
    : file_(memfd_create("memprofd-record", MFD_CLOEXEC | MFD_ALLOW_SEALING)),
      secret_(RandomHexDigits()),
      uses_cycle_counter_(IsCycleCounterReliable()) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const std::uint64_t size = std::min<std::uint64_t>(kSharedFileBytes, limit.rlim_cur);
  if (size < kRingsOffset + kRingBytes) {
    Fail(ErrorCode::kSystem, "recording needs a memory file of at least {} bytes; raise ulimit -f",
         kRingsOffset + kRingBytes);
  }
  // The seals keep a recorded process from shrinking it under the reader.
  if (!file_.is_open() || fchmod(file_.get(), S_IRUSR | S_IWUSR) != 0 ||
      ftruncate(file_.get(), static_cast<off_t>(size)) != 0 ||
      fcntl(file_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) != 0) {
    throw Error::System("create", "the recorder's shared memory", errno);
  }
  header_ = static_cast<recorder::Header*>(Map(0, kRingsOffset));
  if (header_ == nullptr) throw Error::System("map", "the recorder's shared memory", errno);
  const std::string name = "memprofd-" + RandomHexDigits();
  socket_ = ListenAt(name);
  variable_ = fmt::format("{}:{}:{}:{}", getpid(), file_.get(), name, secret_);

  secret_.copy(header_->secret.data(), header_->secret.size());
  header_->max_rings = max_rings_ = std::min<std::uint64_t>(recorder::kMaxRings, (size - kRingsOffset) / kRingBytes);
  header_->max_shadows = std::max<std::uint64_t>(size / kShadowBytes, 1) - 1;
  header_->uses_cycle_counter = uses_cycle_counter_;
  header_->uses_general_unwinder = options.uses_general_unwinder;
  header_->keeps_runtime_dump = options.keeps_runtime_dump;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&header_->reader.mutex, &attributes);
  pthread_mutex_lock(&header_->reader.mutex);
}

void* SharedFile::Map(std::uint64_t offset, std::uint64_t bytes) const {
  void* const mapped =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), static_cast<off_t>(offset));
  return mapped == MAP_FAILED ? nullptr : mapped;
}

const std::uint64_t* SharedFile::RingWords(std::uint32_t ring) {
  if (ring >= rings_.size()) rings_.resize(ring + 1);
  if (rings_[ring] == nullptr)
    rings_[ring] = static_cast<std::uint64_t*>(Map(kRingsOffset + ring * kRingBytes, kRingBytes));
  if (rings_[ring] == nullptr) throw std::bad_alloc();
  return rings_[ring];
}

void SharedFile::Wait(std::chrono::milliseconds timeout) const {
  const timespec time{.tv_nsec = std::chrono::nanoseconds(timeout).count()};
  if (header_->wants_reader == 0) syscall(SYS_futex, &header_->wants_reader, FUTEX_WAIT, 0, &time);
  header_->wants_reader = 0;
}

void SharedFile::MarkRead(recorder::RingState& ring, std::uint64_t position) {
  ring.read = position;
  if (ring.is_writer_waiting.exchange(0) != 0) syscall(SYS_futex, &ring.is_writer_waiting, FUTEX_WAKE, 1);
}

void SharedFile::AnswerRequests() const {
  // Anyone may send, so one call takes a bounded number.
  constexpr int kMaxRequests = 64;
  for (int i = 0; i < kMaxRequests; ++i) {
    std::string request(secret_.size() + 1, '\0');
    sockaddr_un sender{};
    socklen_t sender_length = sizeof sender;
    const ssize_t length = recvfrom(socket_.get(), request.data(), request.size(), 0,
                                    reinterpret_cast<sockaddr*>(&sender), &sender_length);
    if (length < 0) return;
    request.resize(length);
    if (request != secret_) continue;
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    const msghdr reply{.msg_name = &sender,
                       .msg_namelen = sender_length,
                       .msg_control = control.data(),
                       .msg_controllen = control.size()};
    cmsghdr* const rights = CMSG_FIRSTHDR(&reply);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    const int number = file_.get();
    std::memcpy(CMSG_DATA(rights), &number, sizeof number);
    sendmsg(socket_.get(), &reply, 0);
  }
}

void SharedFile::ReleaseShadow(std::uint32_t part) const {
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(part * kShadowBytes),
            kShadowBytes);
}

}  // namespace memprofd::record
