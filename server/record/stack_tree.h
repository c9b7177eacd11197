#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/base/hash.h"
#include "core/import/capture.h"

namespace memprofd::record {

// Where one process has its modules.
class AddressSpace {
 public:
  struct Mapping {
    std::uint64_t begin;
    std::uint64_t end;
    std::uint64_t load_bias;
    std::uint32_t module;
  };

  void Add(const Mapping& mapping) { by_end_[mapping.end] = mapping; }
  CapturedCall CallBefore(std::uint64_t return_address) const;

 private:
  std::map<std::uint64_t, Mapping> by_end_;
};

// The call stacks of all processes, in the capture. A call is a place in a file, so the runs of one program share it.
//
// Most frames of deep stacks have one callee. Each frame knows the callee that was looked up last, which mostly lies
// right after it in memory, and only frames with several are in a hash table.
class StackTree {
 public:
  explicit StackTree(Capture& capture);

  // These add what is not there yet.
  std::uint32_t IndexOf(const CapturedCall& call);
  std::uint32_t CalleeOf(std::uint32_t frame, std::uint32_t call) {
    const std::uint32_t last = frames_[frame].last_callee;
    return last != 0 && frames_[last].call == call ? last : FindCallee(frame, call);
  }
  std::uint32_t ContextAt(std::uint32_t frame, bool starts_in_sanitizer);

  // Moves the frames to the capture. Nothing can be added afterwards.
  void Finish();

 private:
  struct Frame {
    std::uint32_t caller = 0;
    std::uint32_t call = 0;
    std::uint32_t last_callee = 0;
    std::uint32_t context = kNoContext;
  };
  static constexpr std::uint32_t kNoContext = UINT32_MAX;

  std::uint32_t FindCallee(std::uint32_t frame, std::uint32_t call);

  Capture& capture_;
  std::vector<Frame> frames_;
  HashMap<std::uint64_t, std::uint32_t> calls_;    // By module and address.
  HashMap<std::uint64_t, std::uint32_t> callees_;  // By frame and call.
  std::vector<bool> has_several_callees_;
};

}  // namespace memprofd::record
