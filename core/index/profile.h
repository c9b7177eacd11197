#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <stop_token>
#include <string_view>
#include <vector>

#include "core/base/lazy.h"
#include "core/format/indexed_reader.h"
#include "core/index/call_tree.h"
#include "core/index/context_table.h"
#include "core/index/function_contexts.h"
#include "core/index/stack_cursor.h"
#include "core/model/totals.h"

namespace memprofd {

// An indexed profile and its indexes. Opening reads only the headers. Each index is built by the first call that
// needs it, which takes time in proportion to the file, while other callers wait. A caller's `stop` ends its
// building or waiting with kCancelled, and the next caller then builds. Safe from any thread.
class Profile {
 public:
  // The bytes have to outlive the profile. The thresholds are those of `standing_totals`.
  explicit Profile(std::string_view file, const Thresholds& standing = {})
      : reader_(file), metrics_(reader_.schema(), recording().run().has_value()), standing_(standing) {}

  const IndexedReader& reader() const { return reader_; }
  const Schema& schema() const { return reader_.schema(); }
  const MetricSet& metrics() const { return metrics_; }
  const RecordingSection& recording() const { return reader_.recording(); }

  std::span<const RecordRef> RecordsByGuid(const std::stop_token& stop = {}) const;
  const FrameTable& Frames(const std::stop_token& stop = {}) const;
  const FunctionTable& Functions(const std::stop_token& stop = {}) const;
  const ContextTable& Contexts(const std::stop_token& stop = {}) const;
  const FunctionLines& Lines(const std::stop_token& stop = {}) const;
  const CallTree& Tree(const std::stop_token& stop = {}) const;
  const FunctionContexts& ContextsByFunction(const std::stop_token& stop = {}) const;

  // The functions of all frames and records, ascending.
  std::vector<Guid> MentionedGuids() const;
  // Computes the id of every context, and calls `visit` from several threads.
  void ForEachId(const std::function<void(ContextIndex, ContextId)>& visit, const std::stop_token& stop) const;
  // Several when stacks differ only in their inline flags.
  std::vector<ContextIndex> ContextsWithId(ContextId id, const std::stop_token& stop = {}) const;
  // In whole byte-seconds.
  Held HeldBy(ContextIndex context) const;
  // Without cells unless it was recorded with histograms.
  AccessHistogram HistogramOf(ContextIndex context) const;
  // The cursor is one over `Frames()`.
  void ReadStack(ContextIndex context, StackCursor& cursor, Stack& stack) const;

  // These two are null until the contexts are built, and never wait.
  const ContextTable* built_contexts() const { return contexts_.Peek(); }
  const Totals* standing_totals() const { return standing_totals_.Peek(); }
  // Of the indexes that are built.
  std::uint64_t memory_bytes() const;

 private:
  IndexedReader reader_;
  const MetricSet metrics_;
  const Thresholds standing_;
  Lazy<Totals> standing_totals_;
  Lazy<std::vector<RecordRef>> records_;
  Lazy<FrameTable> frames_;
  Lazy<FunctionTable> functions_;
  Lazy<ContextTable> contexts_;
  Lazy<FunctionLines> lines_;
  Lazy<CallTree> tree_;
  Lazy<FunctionContexts> contexts_by_function_;
  Lazy<std::map<std::uint32_t, AccessHistogram>> histograms_;
  Lazy<LargeVector<std::uint32_t>> short_ids_;  // The low half of each context's id.
};

}  // namespace memprofd
