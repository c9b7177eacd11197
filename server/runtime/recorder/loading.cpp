// `dlopen` and `dlmopen`, for the libraries that would get an allocator that the recorder does not see.

#include <dlfcn.h>

#include "server/runtime/recorder/allocator.h"
#include "server/runtime/recorder/dynamic_symbols.h"
#include "server/runtime/recorder/process.h"

// The loader searches the run path of whoever called it, which it tells by the return address. So each of these asks
// a function below where to go on, and then jumps there.
asm(R"(
  .pushsection .text
  .macro jump_after name, before
    .globl \name
    .type \name, @function
    \name:
    .cfi_startproc
    endbr64
    push %rdi
    push %rsi
    push %rdx
    .cfi_adjust_cfa_offset 24
    call \before
    pop %rdx
    pop %rsi
    pop %rdi
    .cfi_adjust_cfa_offset -24
    jmp *%rax
    .cfi_endproc
    .size \name, . - \name
  .endm
  jump_after dlopen, BeforeDlopen
  jump_after dlmopen, BeforeDlmopen
  .popsection
)");

namespace memprofd::recorder {

extern "C" [[gnu::used]] Address BeforeDlopen(const char* /*path*/, int flags) {
  if ((flags & RTLD_DEEPBIND) == 0 || SharedHeader() == nullptr) return FindNextExport("dlopen").address;
  RedirectLibcAllocator();
  // A shared sanitizer runtime would refuse the flag.
  return FindExport(LibcModule(), "dlopen").address;
}

extern "C" [[gnu::used]] Address BeforeDlmopen(Lmid_t space, const char* path, int flags) {
  if (space != LM_ID_BASE && path != nullptr) ReportMissed(Blindness::kOtherNamespace, path);
  if (space == LM_ID_BASE) BeforeDlopen(path, flags);
  return FindNextExport("dlmopen").address;
}

}  // namespace memprofd::recorder
