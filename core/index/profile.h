#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/lazy.h"
#include "core/format/indexed_reader.h"
#include "core/index/context_table.h"
#include "core/index/function_contexts.h"
#include "core/index/stack_cursor.h"

namespace memprofd {

// An indexed profile and its indexes. Opening reads only the headers. Each index is built by the first call that
// needs it, which takes time in proportion to the file, while other callers wait. Safe from any thread.
class Profile {
 public:
  // The bytes have to outlive the profile.
  explicit Profile(std::string_view file) : reader_(file) {}

  const IndexedReader& reader() const { return reader_; }
  const Schema& schema() const { return reader_.schema(); }

  std::span<const RecordRef> RecordsByGuid() const;
  const FrameTable& Frames() const;
  const FunctionTable& Functions() const;
  const ContextTable& Contexts() const;
  const FunctionContexts& ContextsByFunction() const;

  // The functions of all frames and records, ascending.
  std::vector<Guid> MentionedGuids() const;
  // Several when stacks differ only in their inline flags.
  std::vector<ContextIndex> ContextsWithId(ContextId id) const;
  // The cursor is one over `Frames()`.
  void ReadStack(ContextIndex context, StackCursor& cursor, Stack& stack) const;

  bool has_contexts_built() const { return contexts_.Peek() != nullptr; }
  // Of the indexes that are built.
  std::uint64_t memory_bytes() const;

 private:
  IndexedReader reader_;
  Lazy<std::vector<RecordRef>> records_;
  Lazy<FrameTable> frames_;
  Lazy<FunctionTable> functions_;
  Lazy<ContextTable> contexts_;
  Lazy<FunctionContexts> contexts_by_function_;
  Lazy<LargeVector<std::uint32_t>> short_ids_;  // The low half of each context's id.
};

}  // namespace memprofd
