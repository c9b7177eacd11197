#pragma once

#include <cassert>
#include <cstdint>
#include <optional>
#include <span>
#include <stop_token>

#include "core/index/distinct_stacks.h"
#include "core/index/function_table.h"
#include "core/index/record_scan.h"
#include "core/model/totals.h"

namespace memprofd {

// Every allocation stack of a file once, in file order, with its observations. LLVM stores a context under each
// function of its inline chain, so adding up records overstates; and real observations can be equal in every
// byte, so dropping equal entries understates. Only the entries of one record, the context's owner, count here.
// The stacks stay in the file.
class ContextTable {
 public:
  ContextTable(RecordScan scan, const FrameTable& frames, const FunctionTable& functions, const std::stop_token& stop);

  std::size_t size() const { return stacks_.positions.size(); }
  std::size_t observation_count() const { return observations_.size(); }
  const RecordCounts& counts() const { return counts_; }
  // From the first allocation that the timestamps show to the last end of a block. Nothing without timestamps.
  std::optional<std::uint32_t> duration_ms() const { return duration_ms_; }

  StackPosition PositionOf(ContextIndex context) const { return stacks_.positions[context]; }
  FrameIndex LeafOf(ContextIndex context) const { return stacks_.leaves[context]; }
  // In stored order.
  std::span<const Observation> ObservationsOf(ContextIndex context) const { return RowsOf(context, observations_); }
  // What the recorder counted for each of those. Null unless it made the profile.
  const HeapCounters* CountersOf(ContextIndex context) const {
    return counters_.empty() ? nullptr : counters_.data() + first_observation_[context];
  }
  [[gnu::always_inline]] void AddTo(Totals& sum, ContextIndex context, const Classifier& classifier) const {
    classifier.AddTo(sum, ObservationsOf(context), CountersOf(context));
  }
  // Where all the fields of those observations are in the file.
  std::span<const std::uint64_t> InfoOffsetsOf(ContextIndex context) const { return RowsOf(context, info_offsets_); }

  std::uint64_t memory_bytes() const {
    return BytesHeldBy(stacks_.positions, stacks_.leaves, first_observation_, observations_, info_offsets_, counters_);
  }

 private:
  class Builder;

  template <typename T>
  std::span<const T> RowsOf(ContextIndex context, const LargeVector<T>& column) const {
    assert(context < size());
    return {column.data() + first_observation_[context], column.data() + first_observation_[context + 1]};
  }

  RecordCounts counts_;
  std::optional<std::uint32_t> duration_ms_;
  DistinctStacks stacks_;
  LargeVector<std::uint32_t> first_observation_;  // One more than there are contexts.
  LargeVector<Observation> observations_;
  LargeVector<std::uint64_t> info_offsets_;
  LargeVector<HeapCounters> counters_;
};

}  // namespace memprofd
