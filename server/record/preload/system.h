#pragma once

#include <dlfcn.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <initializer_list>

// The MemProf runtime. In a program without it these are null, and the library only passes calls on.
extern "C" {
[[gnu::weak]] int __memprof_profile_dump();
[[gnu::weak]] int __sanitizer_install_malloc_and_free_hooks(void (*)(const void*, std::size_t), void (*)(const void*));
[[gnu::weak]] void __sanitizer_set_report_fd(void*);
[[gnu::weak]] void __sanitizer_set_report_path(const char*);
}

// Marks a function that stands in for the C library's.
#define MEMPROFD_INTERPOSED extern "C" [[gnu::visibility("default")]]

namespace memprofd::record {

// The C library's wrappers will not do: the runtime intercepts them, and they set the errno of the program's thread.
// An error is its negated number.
template <typename... Arguments>
long SystemCall(long number, Arguments... arguments) {
  const std::array<long, 6> words = {(long)arguments...};
  register long fourth asm("r10") = words[3];
  register long fifth asm("r8") = words[4];
  register long sixth asm("r9") = words[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

inline int ProcessId() { return static_cast<int>(SystemCall(SYS_getpid)); }

inline void SleepMicroseconds(long count) {
  const timespec time{.tv_sec = count / 1'000'000, .tv_nsec = count % 1'000'000 * 1000};
  SystemCall(SYS_nanosleep, &time, nullptr);
}

// It may return early.
inline long WaitWhileEqual(std::atomic<std::uint32_t>& word, std::uint32_t value, const timespec* limit = nullptr) {
  return SystemCall(SYS_futex, &word, FUTEX_WAIT, value, limit);
}
inline void WakeAll(std::atomic<std::uint32_t>& word) { SystemCall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

// For the calling thread, and so for the threads and processes that it starts meanwhile.
class AllSignalsBlocked {
 public:
  AllSignalsBlocked() {
    const std::uint64_t all = ~std::uint64_t{0};
    SystemCall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before_, sizeof all);
  }
  AllSignalsBlocked(const AllSignalsBlocked&) = delete;
  AllSignalsBlocked& operator=(const AllSignalsBlocked&) = delete;
  ~AllSignalsBlocked() { SetMask(before_); }

  static void AllowOnly(std::initializer_list<int> numbers) {
    std::uint64_t mask = ~std::uint64_t{0};
    for (const int number : numbers) mask &= ~(std::uint64_t{1} << (number - 1));
    SetMask(mask);
  }

 private:
  static void SetMask(std::uint64_t mask) { SystemCall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask); }

  std::uint64_t before_ = 0;
};

// The function that an interposed one hides. It is looked up as the library starts, since that is unsafe in a signal
// handler and after vfork, or else by a caller that comes sooner.
#define MEMPROFD_NEXT(name)                                                                        \
  auto Next_##name() {                                                                             \
    static void* function = nullptr;                                                               \
    if (function == nullptr) function = dlsym(RTLD_NEXT, #name);                                   \
    return reinterpret_cast<decltype(&::name)>(function); /* NOLINT(bugprone-macro-parentheses) */ \
  }                                                                                                \
  [[gnu::constructor(101)]] void LookUp_##name() { Next_##name(); }

// A path that is put together without the heap. It is cut where the kernel would refuse it anyway.
class PathText {
 public:
  PathText& operator<<(const char* text) {
    while (*text != '\0' && length_ < PATH_MAX) bytes_[length_++] = *text++;
    return *this;
  }
  PathText& operator<<(std::uint32_t number) {
    std::array<char, 11> digits{};
    std::size_t first = digits.size() - 1;
    do {
      digits[--first] = static_cast<char>('0' + number % 10);
    } while ((number /= 10) != 0);
    return *this << &digits[first];
  }
  const char* c_str() const { return bytes_.data(); }

 private:
  std::array<char, PATH_MAX + 1> bytes_{};
  std::size_t length_ = 0;
};

}  // namespace memprofd::record
