#include "core/hints/new_hint.h"

#include <gmock/gmock.h>

namespace memprofd {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPlainNew = "_Znwm12__hot_cold_t";

// The encodings are the GNU assembler's.
TEST(NewHint, IsTheLastConstantInItsRegister) {
  EXPECT_EQ(HintPassedTo(kPlainNew, "\xbe\x01\0\0\0"sv), ActualHint::kCold);                    // mov $1,%esi
  EXPECT_EQ(HintPassedTo(kPlainNew, "\xbe\x01\0\0\0\xbe\x80\0\0\0"sv), ActualHint::kNotCold);   // mov $128,%esi
  EXPECT_EQ(HintPassedTo(kPlainNew, "\xbe\xde\xff\xff\xff"sv), ActualHint::kAmbiguous);         // mov $-34,%esi
  EXPECT_EQ(HintPassedTo(kPlainNew, "\xbe\xfe\0\0\0\x41\xbe\x01\0\0\0"sv), ActualHint::kHot);   // mov $1,%r14d
  EXPECT_EQ(HintPassedTo(kPlainNew, "\xbe\x01\0\0\0\xbf\xbe\0\0\0\x90"sv), ActualHint::kCold);  // mov $190,%edi
  EXPECT_EQ(HintPassedTo(kPlainNew, "\x6a\x01\x5e"sv), ActualHint::kCold);                      // push $1; pop %rsi
  EXPECT_EQ(HintPassedTo(kPlainNew, "\x89\xde"sv), ActualHint::kUnknown);                       // mov %ebx,%esi
  EXPECT_EQ(HintPassedTo(kPlainNew, "\xbe\x01\0\0"sv), ActualHint::kUnknown);
}

TEST(NewHint, HasAnotherRegisterInEachOverload) {
  // mov $1,%esi; mov $128,%edx; mov $222,%ecx
  constexpr std::string_view kCode = "\xbe\x01\0\0\0\xba\x80\0\0\0\xb9\xde\0\0\0"sv;
  EXPECT_EQ(HintPassedTo("_Znam12__hot_cold_t", kCode), ActualHint::kCold);
  EXPECT_EQ(HintPassedTo("_ZnwmRKSt9nothrow_t12__hot_cold_t", kCode), ActualHint::kNotCold);
  EXPECT_EQ(HintPassedTo("_ZnwmSt11align_val_t12__hot_cold_t", kCode), ActualHint::kNotCold);
  EXPECT_EQ(HintPassedTo("_ZnwmSt11align_val_tRKSt9nothrow_t12__hot_cold_t", kCode), ActualHint::kAmbiguous);
}

}  // namespace
}  // namespace memprofd
