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
  // Without its caller.
  CapturedFrame FrameAt(std::uint64_t return_address) const;

 private:
  std::map<std::uint64_t, Mapping> by_end_;
};

// The call stacks of all processes, in the capture. A frame is a place in a file, so the runs of one program share it.
class StackTree {
 public:
  explicit StackTree(Capture& capture) : capture_(capture) { capture_.frames.resize(1); }

  // These add what is not there yet.
  std::uint32_t NodeOf(const CapturedFrame& frame);
  std::uint32_t ContextAt(std::uint32_t node, bool starts_in_sanitizer);

  // Frees what only adding needs.
  void Finish() { nodes_ = {}, contexts_ = {}; }

 private:
  struct FrameHash {
    using is_avalanching = void;
    std::size_t operator()(const CapturedFrame& frame) const {
      return Mix(Mix(frame.caller, std::uint64_t{frame.module} << 32), frame.address);
    }
  };

  Capture& capture_;
  boost::unordered_flat_map<CapturedFrame, std::uint32_t, FrameHash> nodes_;
  HashMap<std::uint32_t, std::uint32_t> contexts_;  // By node.
};

}  // namespace memprofd::record
