#include "server/runtime/recorder/system.h"

#include "server/runtime/recorder/dynamic_symbols.h"

// The compiler and libgcc's unwinder call these. They are hidden, so the calls do not reach a sanitizer's.
asm(R"(
  .pushsection .text
  .macro hidden_function name
    .globl \name
    .hidden \name
    .type \name, @function
    \name:
  .endm
  hidden_function memcpy
    mov %rdi, %rax
    mov %rdx, %rcx
    rep movsb
    ret
  hidden_function memset
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    mov %r8, %rax
    ret
  hidden_function strlen
    mov $-1, %rax
  1:inc %rax
    cmpb $0, (%rdi, %rax)
    jne 1b
    ret
  hidden_function memcmp
    xor %eax, %eax
    xor %r8d, %r8d
  1:cmp %rdx, %r8
    je 2f
    movzbl (%rdi, %r8), %eax
    movzbl (%rsi, %r8), %ecx
    inc %r8
    sub %ecx, %eax
    jz 1b
  2:ret
  hidden_function bcmp
    jmp memcmp
  .popsection
)");

namespace memprofd::recorder {

Libc libc;

long RawSystemCall(long number, long a, long b, long c, long d, long e, long f) {
  asm volatile("mov %4, %%r10\n mov %5, %%r8\n mov %6, %%r9\n syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "g"(d), "g"(e), "g"(f)
               : "rcx", "r8", "r9", "r10", "r11", "memory");
  return number;
}

Address MapPrivate(std::uint64_t bytes) {
  const long mapped =
      SystemCall(SYS_mmap, 0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return mapped < 0 ? 0 : mapped;
}

Address MapAgain(Address source, std::uint64_t bytes, Address place) {
  const long mapped = SystemCall(SYS_mremap, source, 0, bytes, MREMAP_MAYMOVE | (place != 0 ? MREMAP_FIXED : 0), place);
  return mapped < 0 ? 0 : mapped;
}

void FindLibcFunctions() {
  const link_map* const library = LibcModule();
  const auto find = [library]<typename Function>(Function*& function, const char* name) {
    function = PointerAt<Function>(FindExport(library, name).address);
  };
  find(libc.clock_gettime, "clock_gettime");
  find(libc.dl_iterate_phdr, "dl_iterate_phdr");
  find(libc.memmove, "memmove");
  find(libc.memset, "memset");
  find(libc.pthread_key_create, "pthread_key_create");
  find(libc.pthread_mutex_init, "pthread_mutex_init");
  find(libc.pthread_mutex_lock, "pthread_mutex_lock");
  find(libc.pthread_setspecific, "pthread_setspecific");
  find(libc.register_atfork, "__register_atfork");
  find(libc.sched_getcpu, "sched_getcpu");
}

const char* FindVariable(char* const* environment, std::string_view name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    if (entry.starts_with(name) && entry.size() > name.size() && entry[name.size()] == '=') {
      return *environment + name.size() + 1;
    }
  }
  return nullptr;
}

}  // namespace memprofd::recorder
