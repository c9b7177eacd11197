#pragma once

// The library runs before the C library is set up, and inside programs whose sanitizer intercepts most of it. So it
// makes its own system calls, which also leave `errno` alone, and calls the C library only through `libc`.

#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <string_view>

#define RECORDER_EXPORT extern "C" [[gnu::visibility("default")]]

namespace memprofd::recorder {

using Address = std::uint64_t;

template <typename T>
T* PointerAt(Address address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}
inline Address AddressOf(const volatile void* pointer) { return reinterpret_cast<Address>(pointer); }

struct AddressRange {
  Address begin = 0;
  Address end = 0;

  bool Contains(Address address) const { return address - begin < end - begin; }
};

long RawSystemCall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0, long f = 0);

// Gives the negated error number on failure.
template <typename... Arguments>
long SystemCall(long number, Arguments... arguments) {
  return RawSystemCall(number, (long)arguments...);  // One cast for pointers and integers.
}

// These give 0 on failure.
Address MapPrivate(std::uint64_t bytes);
// A second mapping of the shared file, from the offset that is mapped at `source`. It needs no descriptor, which the
// program may have closed, and may be longer than the first.
Address MapAgain(Address source, std::uint64_t bytes, Address place = 0);

// The C library's own definitions, whoever else defines these names.
struct Libc {
  decltype(&::clock_gettime) clock_gettime;
  decltype(&::dl_iterate_phdr) dl_iterate_phdr;
  void* (*memmove)(void* target, const void* source, std::size_t bytes);
  void* (*memset)(void* target, int value, std::size_t bytes);
  decltype(&::pthread_key_create) pthread_key_create;
  decltype(&::pthread_mutex_init) pthread_mutex_init;
  decltype(&::pthread_mutex_lock) pthread_mutex_lock;
  decltype(&::pthread_setspecific) pthread_setspecific;
  int (*register_atfork)(void (*prepare)(), void (*parent)(), void (*child)(), void* library);
  int (*sched_getcpu)();
};
extern Libc libc;
void FindLibcFunctions();

// The value of a variable, or null.
const char* FindVariable(char* const* environment, std::string_view name);

}  // namespace memprofd::recorder
