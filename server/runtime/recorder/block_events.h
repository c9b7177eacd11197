#pragma once

// The events of allocating and freeing. An allocation is sent after the allocator has run, and a free before, so no
// other thread's event about the same address can come between.

#include <algorithm>

#include "server/runtime/recorder/modules.h"
#include "server/runtime/recorder/process.h"

namespace memprofd::recorder {

// A sanitizer's allocator has fewer frames than this between its caller and its hook.
inline constexpr std::uint32_t kMaxSanitizerFrames = 8;

// Whether one of the `count` innermost frames of the stack that was found last is in that code.
inline bool StartsIn(const Unwinder& unwinder, AddressRange code, std::size_t count) {
  return std::ranges::any_of(unwinder.stack().last(std::min(count, unwinder.stack().size())),
                             [&](const Unwinder::Frame& frame) { return code.Contains(frame.return_address); });
}

// With the stack that the writer's unwinder has just found.
[[gnu::always_inline]] inline void SendAllocation(Writer& writer, const volatile void* block, std::uint64_t size,
                                                  std::uint8_t flags) {
  const Unwinder& unwinder = writer.unwinder();
  if (StartsIn(unwinder, loader_code, (flags & kIsThroughHook) != 0 ? kMaxSanitizerFrames : 1)) [[unlikely]] {
    SendChangedModules(writer);
  }
  const std::span<const Unwinder::Frame> frames = unwinder.stack().subspan(unwinder.kept());
  std::uint64_t* next = writer.Begin(EventKind::kAllocate, flags | (unwinder.is_cut() ? kIsStackCut : 0),
                                     4 + frames.size(), unwinder.kept());
  *next++ = AddressOf(block);
  *next++ = size;
  for (const Unwinder::Frame& frame : frames) *next++ = frame.return_address;
  writer.Publish();
  ++thread_state.allocation_count;
}

[[gnu::always_inline]] inline void SendFree(Writer& writer, const volatile void* block, std::uint8_t flags) {
  *writer.Begin(EventKind::kFree, flags, 3) = AddressOf(block);
  writer.Publish();
}

}  // namespace memprofd::recorder
