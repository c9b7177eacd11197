#include "core/symbols/allocator.h"
#include "core/model/hint.h"

#include <gmock/gmock.h>

namespace memprofd {
namespace {

TEST(NewHint, IsTheArgumentAfterTheOrdinaryOnes) {
  EXPECT_EQ(HintArgumentOf("_Znam12__hot_cold_t"), 1);
  EXPECT_EQ(HintArgumentOf("_ZnwmRKSt9nothrow_t12__hot_cold_t"), 2);
  EXPECT_EQ(HintArgumentOf("_ZnwmSt11align_val_tRKSt9nothrow_t12__hot_cold_t"), 3);
  EXPECT_EQ(HintArgumentOf("__size_returning_new_hot_cold"), 1);
  EXPECT_EQ(HintArgumentOf("__size_returning_new_aligned_hot_cold"), 2);
  EXPECT_EQ(HintArgumentOf("__alloc_token__Znwm12__hot_cold_t"), 1);
  EXPECT_EQ(HintArgumentOf("__alloc_token_17__ZnwmSt11align_val_t12__hot_cold_t"), 2);
  for (const char* other : {"_Znwm", "__size_returning_new", "__alloc_token_malloc", "_Z3Use12__hot_cold_t"}) {
    EXPECT_EQ(HintArgumentOf(other), std::nullopt) << other;
  }
}

}  // namespace
}  // namespace memprofd
