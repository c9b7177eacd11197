#pragma once

#include <cstddef>

// The live blocks that the runtime would leave out of a dump. No function takes a lock, so a fork may come at any time.
namespace memprofd::record {

// Up to here the runtime finds a live block by itself.
inline constexpr std::size_t kLargestSmallBlock = 131'040;

// Call it first. False if the address space is refused.
bool ReserveLargeBlockTable();

void RememberLargeBlock(const void* block);
// For a block of any size.
void ForgetBlock(const void* block);
// Which makes the runtime count them. For a process that is about to dump and exit.
void FreeLargeBlocks();

}  // namespace memprofd::record
