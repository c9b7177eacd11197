#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/import/capture.h"
#include "server/record/event_stream.h"
#include "server/record/missed.h"
#include "server/record/module_files.h"
#include "server/record/process_blocks.h"
#include "server/record/stack_tree.h"

namespace memprofd::record {

// Turns the events of the recorded processes into a capture, while they run.
class Collector {
 public:
  Collector(const std::vector<std::string>& command, const RecorderOptions& options);

  const SharedFile& shared_file() const { return file_; }

  // Waits until a process asks for the reader, or for a few milliseconds.
  void Wait() const;
  // Reads what has been published. When memory runs short it stops the recording, and keeps what it has.
  void Read();
  // Gives back the access counters of the processes that have ended. Not while a snapshot may be reading them.
  void ReleaseShadows();

  bool has_started() const { return started_count_ > 0; }
  // Whether the processes that still run are part of what the user wants to see: not the plain helpers that are left of
  // a run with instrumentation.
  bool HasWantedProcess() const;
  // Whether a stack had more than recorder::kMaxFrames.
  bool has_cut_stacks() const { return has_cut_stacks_; }

  // Ends every process at this moment. It writes nothing that is shared, so a forked copy can take a snapshot.
  Capture Finish(RecordingEnd end);

  // For EventStream.
  void Open(std::uint32_t ring, std::uint32_t process);
  void Take(std::uint32_t ring, EventRun& run);
  void Close(std::uint32_t ring);

 private:
  // From `exec` or `fork` to the next `exec` or the end.
  struct Process {
    Process(Capture& capture, HeapHistory& history) : blocks(capture, history) {}

    ProcessBlocks blocks;
    std::shared_ptr<const AddressSpace> modules = std::make_shared<AddressSpace>();
    HashMap<std::uint64_t, std::uint32_t> calls;  // Their indexes in the capture, by return address.
    pid_t id = 0;                                 // 0 if it is not known.
    std::uint32_t thread_count = 0;
    std::uint32_t shadow_part = 0;
    bool has_histograms = false;
    bool has_started = false;  // Not if its `fork` has failed.
    bool is_ending = false;
    // A sanitizer's `realloc` reports the new block before it frees the old one, which is no larger heap. So it
    // joins the heap with the next event.
    std::optional<Block> early_block;
    std::uint64_t end_ns = 0;  // The latest time at which it is known to have run.
  };

  struct Thread {
    std::uint32_t ring = 0;
    std::uint32_t process_number = 0;
    Process* process = nullptr;
    std::vector<std::uint32_t> stack = {0};  // The frames of its last allocation, after the root.
    std::uint32_t last_frame = UINT32_MAX;
    std::uint32_t last_series = 0;
    std::optional<ProcessBlocks::Detached> resized;
    std::vector<AddressSpace::Mapping> new_modules;
    bool has_exited = false;
  };

  Process& ProcessOf(std::uint32_t number);
  std::uint32_t ReadStack(Thread& thread, Process& process, const Event& event);
  void Allocate(Thread& thread, Process& process, const Event& event);
  void Free(Thread& thread, Process& process, const Event& event);
  // By value, so that the common events need not be in memory.
  void TakeRare(Thread& thread, Event event);
  void Start(Process& process, const Event& event);
  void AddModule(Thread& thread, const Event& event);
  void EndProcess(std::uint32_t number, std::uint64_t time_ns);
  void SampleResidentSize(Process& process);
  void Stop();

  SharedFile file_;
  EventStream events_{file_};
  Capture capture_;
  StackTree stacks_{capture_};
  HeapHistory history_;
  ModuleFiles module_files_;
  Missed missed_;
  std::map<std::uint32_t, Process> processes_;  // By number.
  std::vector<Thread> threads_;                 // By ring.
  std::vector<std::uint32_t> ended_shadows_;
  std::uint64_t started_count_ = 0;
  bool has_cut_stacks_ = false;
  std::uint64_t next_sample_ns_ = 0;
  std::uint64_t next_check_ns_ = 0;
  bool is_stopped_ = false;
  // Given back when memory runs out, so that there is some to finish with.
  std::vector<char> reserve_;
};

}  // namespace memprofd::record
