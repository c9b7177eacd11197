#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

// What /proc says of memory.
namespace memprofd::record {

// Whether this process is an ancestor of that one. An id from another namespace of process ids fails this.
bool IsDescendant(pid_t process);

// Without shared memory, most of which is the recorder's.
struct ResidentSize {
  std::uint64_t current;
  std::uint64_t highest;
};
// Nothing for a process that has ended.
std::optional<ResidentSize> ReadResidentSize(pid_t process);

// Whether the machine or this process's control group has little memory left, and less than this process holds.
bool IsMemoryShort();

}  // namespace memprofd::record
