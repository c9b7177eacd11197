#pragma once

#include <optional>

#include "core/query/context_view.h"
#include "core/query/site_classes.h"

namespace memprofd {

// Self and total sums under the few keys that a query meets, each context once under a key.
template <typename Key>
class SparseTally {
 public:
  struct Row {
    SelfAndTotal totals;
    std::optional<ContextIndex> last_context;
  };

  // `depth` is the frame's index in the visible stack. A context's frames have to come together, leaf first.
  void Add(Key key, const SeenContext& context, std::size_t depth) {
    Row& row = rows_[key];
    if (row.last_context == context.index) return;
    row.last_context = context.index;
    row.totals.total += context.totals;
    if (depth == 0) row.totals.self += context.totals;
  }

  // For keys that are lines: call it for each context that allocates at one, and `MarkDisagreement` at the end.
  void AddSite(const ContextView& view, const SeenContext& context) {
    sites_.Add(view.frames().frames(), context.stack[0], context.totals.cold_contexts != 0,
               [frame = view.stored_stack().begin()]() mutable { return *frame++; });
  }

  template <typename KeyOf>
  void MarkDisagreement(KeyOf key_of_frame) {
    for (const FrameIndex frame : sites_.Disagreeing()) rows_.at(key_of_frame(frame)).totals.contexts_disagree = true;
  }

  // In no order.
  const HashMap<Key, Row>& rows() const { return rows_; }

 private:
  HashMap<Key, Row> rows_;
  SiteClasses sites_;
};

}  // namespace memprofd
