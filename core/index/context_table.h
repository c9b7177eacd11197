#pragma once

#include <cstdint>
#include <span>

#include "core/index/distinct_stacks.h"
#include "core/index/function_table.h"
#include "core/index/record_scan.h"
#include "core/model/alloc_type.h"

namespace memprofd {

// One real measurement of a context, with the statistics that totals need. Fields that the schema lacks are 0.
struct Observation {
  std::uint64_t info_offset;
  std::uint64_t total_size;
  Temperature temperature;
  std::uint32_t alloc_count;
};

// Every allocation stack of a file once, in file order, with its observations. LLVM stores a context under each
// function of its inline chain, so adding up records overstates; and real observations can be equal in every
// byte, so dropping equal entries understates. Only the entries of one record, the context's owner, count here.
// The stacks stay in the file.
class ContextTable {
 public:
  ContextTable(RecordScan scan, const FrameTable& frames, const FunctionTable& functions);

  std::size_t size() const { return stacks_.positions.size(); }
  std::size_t observation_count() const { return observations_.size(); }
  std::size_t max_depth() const { return stacks_.max_depth; }
  const RecordCounts& counts() const { return counts_; }

  StackPosition PositionOf(ContextIndex context) const { return stacks_.positions[context]; }
  FrameIndex LeafOf(ContextIndex context) const { return stacks_.leaves[context]; }
  // In stored order.
  std::span<const Observation> ObservationsOf(ContextIndex context) const {
    return {observations_.data() + first_observation_[context], observations_.data() + first_observation_[context + 1]};
  }

  std::uint64_t memory_bytes() const {
    return BytesHeldBy(stacks_.positions, stacks_.leaves, first_observation_, observations_);
  }

 private:
  class Builder;

  RecordCounts counts_;
  DistinctStacks stacks_;
  LargeVector<std::uint32_t> first_observation_;  // One more than there are contexts.
  LargeVector<Observation> observations_;
};

}  // namespace memprofd
