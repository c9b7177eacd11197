#pragma once

#include <atomic>
#include <cstdint>

// The thread that takes a snapshot when `memprofd record` asks. A signal would cut the program's sleeps short, and
// might be blocked. The C library does not know the thread, so a program keeps its fast paths for a single thread, ends
// with its own last thread, and allocates nothing for it.
namespace memprofd::record {

// `answer` is called whenever `requests` differs from `answered`. It runs with all signals blocked, and must not use
// thread-local storage.
void StartListener(std::atomic<std::uint32_t>& requests, std::atomic<std::uint32_t>& answered, void (*answer)());

// Ends the thread for a while. It comes back with the rights and namespaces that the caller has then.
class ListenerPause {
 public:
  ListenerPause();
  ListenerPause(const ListenerPause&) = delete;
  ListenerPause& operator=(const ListenerPause&) = delete;
  ~ListenerPause();

 private:
  int thread_ = 0;
};

}  // namespace memprofd::record
