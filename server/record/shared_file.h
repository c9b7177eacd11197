#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "core/file/descriptor.h"
#include "server/runtime/recorder/protocol.h"

namespace memprofd::record {

struct RecorderOptions {
  bool uses_general_unwinder = false;
  bool keeps_runtime_dump = false;
};

// The memory file that the recorded processes write to; see protocol.h. It belongs to the thread that made it.
class SharedFile {
 public:
  explicit SharedFile(const RecorderOptions& options);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;

  recorder::Header& header() const { return *header_; }
  const Descriptor& descriptor() const { return file_; }
  // For kChannelVariable.
  const std::string& variable() const { return variable_; }
  bool uses_cycle_counter() const { return uses_cycle_counter_; }
  std::uint32_t max_rings() const { return max_rings_; }

  // Throws std::bad_alloc without address space.
  const std::uint64_t* RingWords(std::uint32_t ring);
  // Returns early when a process asks for the reader.
  void Wait(std::chrono::milliseconds timeout) const;
  // Tells a ring's writer how far it has been read.
  static void MarkRead(recorder::RingState& ring, std::uint64_t position);
  // Gives the file to the processes that have asked for it.
  void AnswerRequests() const;
  // Gives a process's access counters back to the system.
  void ReleaseShadow(std::uint32_t part) const;

 private:
  void* Map(std::uint64_t offset, std::uint64_t bytes) const;

  Descriptor file_;
  Descriptor socket_;
  std::string secret_;
  std::string variable_;
  bool uses_cycle_counter_;
  std::uint32_t max_rings_ = 0;
  // The mappings last as long as the process, since the kernel marks the header when that ends.
  recorder::Header* header_ = nullptr;
  std::vector<const std::uint64_t*> rings_;
};

}  // namespace memprofd::record
