#pragma once

#include "core/query/context_view.h"

namespace memprofd {

// It takes names, or the smallest and largest sizes.
bool CanSeeGrowth(const Question& question);

// Tells the contexts that enlarge a container or a buffer step by step. For one thread.
class GrowthTest {
 public:
  explicit GrowthTest(const Question& question) : question_(question), cursor_(question.profile.Frames()) {}

  bool operator()(ContextIndex context);

 private:
  bool CallsRealloc(ContextIndex context) const;
  bool IsInGrowthFunction(ContextIndex context);

  const Question& question_;
  StackCursor cursor_;
};

}  // namespace memprofd
