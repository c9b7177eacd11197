#pragma once

// The recorded process and its threads: starting, forking, and keeping the recorder from recording itself.

#include "server/runtime/recorder/channel.h"

namespace memprofd::recorder {

struct ThreadState {
  Writer* writer;
  bool is_inside;       // Within the recorder, or within an allocator that it has called.
  bool has_no_ring;     // It has tried once.
  bool awaits_realloc;  // The last event was the allocation of a sanitizer's `realloc`.
  std::uint32_t allocation_count;
  std::uint32_t forked_process;
};
extern constinit thread_local ThreadState thread_state;

// The number of this process, or 0 if it is not recorded. The kernel zeroes it in every kind of forked child, also in
// one that the C library knows nothing of.
extern std::uint32_t* process_number;

// The calling thread's writer, if the thread is recorded and not within the recorder already.
class Scope {
 public:
  Scope() {
    if (thread_state.is_inside) return;
    writer_ = thread_state.writer;
    if (writer_ == nullptr || writer_->process() != *process_number) [[unlikely]] {
      writer_ = OpenWriter();
    }
    thread_state.is_inside = writer_ != nullptr;
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    if (writer_ != nullptr) thread_state.is_inside = false;
  }

  explicit operator bool() const { return writer_ != nullptr; }
  Writer* operator->() const { return writer_; }
  Writer& operator*() const { return *writer_; }

 private:
  static Writer* OpenWriter();

  Writer* writer_ = nullptr;
};

// Tells `record` of something that this process cannot see.
void ReportMissed(Blindness blindness, const char* path = "");

}  // namespace memprofd::recorder
