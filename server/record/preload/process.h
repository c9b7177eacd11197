#pragma once

// The recording of this process, from its start or fork to its end. Everything here is safe in a signal handler.
namespace memprofd::record {

inline constexpr int kSnapshotAttempts = 12;

// False in a program without the runtime, and in a child of `vfork`, `_Fork` or `clone`.
bool IsRecorded();

// Takes the last snapshot, unless that was done.
void EndRecording();

// For a process that is about to die: no other thread gets to end it first. False if the allocator was busy in each of
// these attempts and `may_give_way`; the recording then goes on. The caller blocks all signals.
bool EndRecordingForGood(int first_attempt, int end_attempt, bool may_give_way);

// Around a call that does not return to this process if it succeeds, such as exec.
class Departure {
 public:
  Departure();
  Departure(const Departure&) = delete;
  Departure& operator=(const Departure&) = delete;
  ~Departure();

 private:
  int process_ = 0;
};

// Called as the runtime starts and as it is about to end. Its own dump at exit is not needed, unless the user asks for
// it with `log_path`.
void RedirectRuntimeLog();
void DiscardRuntimeLog();

}  // namespace memprofd::record
