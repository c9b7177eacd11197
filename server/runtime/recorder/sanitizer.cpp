#include "server/runtime/recorder/sanitizer.h"

#include <cstdlib>

#include "server/runtime/recorder/block_events.h"
#include "server/runtime/recorder/dynamic_symbols.h"
#include "server/runtime/recorder/shadow.h"

// Instrumented code finds the counters through this. A program that has the runtime defines its own, which wins.
extern "C" {
[[gnu::visibility("default")]] memprofd::recorder::Address __memprof_shadow_memory_dynamic_address;
}

namespace memprofd::recorder {
namespace {

constexpr std::string_view kHistogramFlag = "__memprof_histogram";

Address* runtime_shadow;  // The runtime's variable, if that is MemProf's. It is 0 until the runtime has started.
bool has_tried_shadow;
Address own_shadow;
std::array<AddressRange, 2> realloc_functions;
bool counts_cells;
Symbol histogram_flag;
Symbol record_access_range;
Symbol histogram_load;
Symbol histogram_store;
Symbol set_report_descriptor;
Symbol set_death_callback;

void WriteError(std::string_view message) { SystemCall(SYS_write, 2, message.data(), message.size()); }

// The one use of the runtime's private layout: the size in the header of a block.
std::uint64_t& StoredSizeOf(const volatile void* block) { return *PointerAt<std::uint64_t>(AddressOf(block) - 16); }

// Each module that is built with histograms defines the flag.
bool HasHistograms() {
  const auto is_set = [](const Symbol& flag) { return flag && *PointerAt<const bool>(flag.address); };
  return is_set(histogram_flag) || is_set(FindFirstExport(kHistogramFlag));
}

void CountAccess(Address address) {
  ++*PointerAt<std::uint64_t>(__memprof_shadow_memory_dynamic_address + (address & -kCounterSpan) / 8);
}

void CountHistogramAccess(Address address) {
  std::uint8_t& count = *PointerAt<std::uint8_t>(__memprof_shadow_memory_dynamic_address + address / 8);
  count += count < UINT8_MAX ? 1 : 0;
}

// One access for each word, as LLVM's runtime counts.
void CountRange(const void* start, std::size_t bytes) {
  const Address end = AddressOf(start) + bytes;
  if (!counts_cells) {
    for (Address at = AddressOf(start); at < end; at += sizeof(Address)) CountAccess(at);
  } else if (bytes > 0) {
    for (Address at = AddressOf(start) & -sizeof(Address); at < end; at += sizeof(Address)) CountHistogramAccess(at);
  }
}

void AdoptRuntimeShadow(Writer* writer) {
  if (has_tried_shadow || runtime_shadow == nullptr || *runtime_shadow == 0) return;
  has_tried_shadow = true;
  counts_cells = HasHistograms();
  StartShadow(writer, *runtime_shadow, counts_cells);
  SilenceRuntime();
  __memprof_shadow_memory_dynamic_address = *runtime_shadow;
  if (!counts_cells) return;
  // The runtime charges `memset` and `memcpy` to the first cell of each 64 bytes. That of LLVM 19 also cuts the address
  // of every other access to 32 bits.
  if (record_access_range) ReplaceFunction(record_access_range.address, reinterpret_cast<Address>(&CountRange));
  for (const Symbol& callback : {histogram_load, histogram_store}) {
    if (callback) ReplaceFunction(callback.address, reinterpret_cast<Address>(&CountHistogramAccess));
  }
}

void OnAllocate(const volatile void* block, std::size_t size) {
  const Scope scope;
  if (!scope) return;
  AdoptRuntimeShadow(&*scope);
  if (counts_accesses) ClearAccesses(block, size);
  Unwinder& unwinder = scope->unwinder();
  unwinder.Unwind(static_cast<const EntryFrame*>(__builtin_frame_address(0)), scope->uses_general_unwinder());
  thread_state.awaits_realloc = std::ranges::any_of(
      realloc_functions, [&](AddressRange code) { return StartsIn(unwinder, code, kMaxSanitizerFrames); });
  SendAllocation(
      *scope, block, size,
      kIsThroughHook | (counts_accesses ? kCountsAccesses : 0) | (thread_state.awaits_realloc ? kIsLateRealloc : 0));
}

void OnFree(const volatile void* block) {
  if (const Scope scope; scope) {
    const auto* const entry = static_cast<const EntryFrame*>(__builtin_frame_address(0));
    const bool is_realloc = thread_state.awaits_realloc && IsCalledFrom(entry, realloc_functions, kMaxSanitizerFrames);
    thread_state.awaits_realloc = false;
    const std::uint8_t flags = is_realloc ? kIsLateRealloc : 0;
    counts_accesses ? SendFreeWithAccesses(*scope, block, StoredSizeOf(block), flags) : SendFree(*scope, block, flags);
  }
  // The runtime would go on to add up the counters again, and to divide by the size's lower 32 bits.
  if (runtime_shadow == nullptr) return;
  if (!SharedHeader()->keeps_runtime_dump || StoredSizeOf(block) > UINT32_MAX) StoredSizeOf(block) = 1;
}

// The runtime is linked into a program through its .preinit_array, which few other programs have.
bool HasPreinitArray(const link_map* module) {
  for (const Elf64_Dyn* entry = module->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_PREINIT_ARRAY) return true;
  }
  return false;
}

}  // namespace

bool is_access_runtime;

// Without stacks the runtime's dump is of no use, and up to LLVM 19 no option turns it off. It goes to a descriptor
// that is not open, and so do the runtime's messages.
void SilenceRuntime() {
  if (!has_tried_shadow || !set_report_descriptor || SharedHeader()->keeps_runtime_dump) return;
  PointerAt<void(Address)>(set_report_descriptor.address)(INT32_MAX);
  if (!set_death_callback) return;
  PointerAt<void(void (*)())>(set_death_callback.address)(
      [] { WriteError("memprofd: LLVM's runtime has ended the program; run it by itself to see why\n"); });
}

const link_map* HookSanitizer() {
  constexpr std::string_view kInstall = "__sanitizer_install_malloc_and_free_hooks";
  constexpr std::string_view kShadowVariable = "__memprof_shadow_memory_dynamic_address";
  Symbol install = FindFirstExport(kInstall);
  if (!install && !HasPreinitArray(ProgramModule())) return nullptr;
  const link_map* const runtime = install ? install.module : ProgramModule();
  Symbol shadow_variable;
  Symbol realloc;
  Symbol reallocarray;
  Symbol deep_bind_check;
  // LLVM 17 gave the interceptors a third underscore.
  const std::initializer_list<WantedSymbol> wanted = {{kInstall, &install},
                                                      {kShadowVariable, &shadow_variable},
                                                      {kHistogramFlag, &histogram_flag},
                                                      {"__memprof_record_access_range", &record_access_range},
                                                      {"__memprof_hist_load", &histogram_load},
                                                      {"__memprof_hist_store", &histogram_store},
                                                      {"___interceptor_realloc", &realloc},
                                                      {"__interceptor_realloc", &realloc},
                                                      {"___interceptor_reallocarray", &reallocarray},
                                                      {"__interceptor_reallocarray", &reallocarray},
                                                      {"__sanitizer_set_report_fd", &set_report_descriptor},
                                                      {"__sanitizer_set_death_callback", &set_death_callback},
                                                      {"_ZN11__sanitizer15CheckNoDeepBindEPKci", &deep_bind_check}};
  for (const auto& [name, found] : wanted) {
    if (!*found) *found = FindExport(runtime, name);
  }
  if (runtime == ProgramModule()) FindInProgramFile(wanted);
  if (!install) return nullptr;
  // A shared runtime writes the first definition of its variable, like any other module.
  if (shadow_variable && runtime != ProgramModule()) shadow_variable = FindFirstExport(kShadowVariable);
  runtime_shadow = PointerAt<Address>(shadow_variable.address);
  realloc_functions = {realloc.range(), reallocarray.range()};
  // The runtime refuses RTLD_DEEPBIND since such a library would get another allocator. Here it gets the runtime's.
  if (runtime_shadow != nullptr && deep_bind_check) DisableFunction(deep_bind_check.address);
  using Install = int(decltype(&OnAllocate), decltype(&OnFree));
  return PointerAt<Install>(install.address)(OnAllocate, OnFree) != 0 ? runtime : nullptr;
}

// Each instrumented module calls this from its constructor.
RECORDER_EXPORT void __memprof_init() {
  // A shared runtime that was loaded with the program has started by now, and has set the variable.
  if (SharedHeader() == nullptr && own_shadow == 0 && __memprof_shadow_memory_dynamic_address != 0) return;
  const Scope scope;
  Writer* const writer = scope ? &*scope : nullptr;
  if (runtime_shadow != nullptr) return AdoptRuntimeShadow(writer);
  if (own_shadow == 0) own_shadow = StartShadow(writer, 0, counts_cells = HasHistograms());
  is_access_runtime = counts_accesses;
  if (own_shadow == 0) own_shadow = MapPrivate(kShadowBytes);
  if (own_shadow == 0) {
    WriteError("memprofd: an instrumented library needs 16 TiB of address space; see ulimit -v\n");
    std::abort();
  }
  __memprof_shadow_memory_dynamic_address = own_shadow;
}

RECORDER_EXPORT void __memprof_version_mismatch_check_v1() {}
RECORDER_EXPORT void __memprof_load(Address address) { CountAccess(address); }
RECORDER_EXPORT void __memprof_store(Address address) { CountAccess(address); }
RECORDER_EXPORT void __memprof_hist_load(Address address) { CountHistogramAccess(address); }
RECORDER_EXPORT void __memprof_hist_store(Address address) { CountHistogramAccess(address); }

RECORDER_EXPORT void* __memprof_memmove(void* target, const void* source, std::size_t bytes) {
  CountRange(source, bytes);
  CountRange(target, bytes);
  return libc.memmove(target, source, bytes);
}
RECORDER_EXPORT void* __memprof_memcpy(void* target, const void* source, std::size_t bytes) {
  return __memprof_memmove(target, source, bytes);
}
RECORDER_EXPORT void* __memprof_memset(void* target, int value, std::size_t bytes) {
  CountRange(target, bytes);
  return libc.memset(target, value, bytes);
}

}  // namespace memprofd::recorder
