#pragma once

// The access counters that instrumented code adds to, which LLVM calls shadow memory.
//
// LLVM's runtime leaves a block the counts of its predecessor, and adds its neighbour's. Here a block's counters are
// cleared when it is allocated and added up when it is freed. They lie in the shared file, where `record` finds
// those of the live blocks even after SIGKILL.

#include "server/runtime/recorder/channel.h"

namespace memprofd::recorder {

// Maps a part of the shared file over the runtime's counters at `place`, or anywhere if that is 0. Gives the address,
// or 0 if there is none.
Address StartShadow(Writer* writer, Address place, bool has_histograms);
// A forked child would add to its parent's counters.
void ReplaceInheritedShadow(Writer* writer);

extern bool counts_accesses;

void ClearAccesses(const volatile void* block, std::uint64_t size);
void SendFreeWithAccesses(Writer& writer, const volatile void* block, std::uint64_t size, std::uint8_t flags);

}  // namespace memprofd::recorder
