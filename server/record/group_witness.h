#pragma once

#include <sys/types.h>

#include <cstdint>

#include "core/file/descriptor.h"

namespace memprofd::record {

// Tells a signal that was sent to the whole process group, as by Ctrl-C, from one for this process alone. The program
// has the first kind already, and many take a second Ctrl-C as an order to skip their clean-up.
//
// The witness is an idle child in which every signal stays pending. It is another program than memprofd, or `pkill
// memprofd` would pass for a signal to the group. The kernel signals the youngest member of a group first.
class GroupWitness {
 public:
  GroupWitness() { Start(); }
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness() { Stop(); }

  pid_t pid() const { return pid_; }
  // For a signal that this process has just received.
  bool AlsoReceived(int number);

 private:
  void Start();
  void Stop();

  pid_t pid_ = 0;
  Descriptor input_;             // The witness ends when this closes.
  std::uint64_t unclaimed_ = 0;  // Signals that an earlier witness had, by bit.
};

}  // namespace memprofd::record
