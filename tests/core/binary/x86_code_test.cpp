#include "core/binary/x86_code.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

namespace memprofd {
namespace {

using namespace std::string_view_literals;

// The encodings are the GNU assembler's.
TEST(BranchDecoder, KnowsTheLengthOfEveryFormOfCall) {
  for (const std::string_view call : {
           "\xe8\x10\0\0\0"sv,          // call .+0x15
           "\xff\xd0"sv,                // call *%rax
           "\xff\x10"sv,                // call *(%rax)
           "\xff\x50\x08"sv,            // call *8(%rax)
           "\xff\x90\0\x01\0\0"sv,      // call *256(%rax)
           "\xff\x14\x24"sv,            // call *(%rsp)
           "\xff\x54\x24\x08"sv,        // call *8(%rsp)
           "\xff\x14\xc5\0\x01\0\0"sv,  // call *256(,%rax,8)
           "\xff\x15\0\x01\0\0"sv,      // call *256(%rip)
       }) {
    EXPECT_TRUE(EndsWithCall(call));
    EXPECT_FALSE(EndsWithCall(call.substr(0, call.size() - 1)));
    EXPECT_FALSE(EndsWithCall(std::string(call) + '\x90'));
  }
  EXPECT_FALSE(EndsWithCall("\xe9\x10\0\0\0"sv));
  EXPECT_FALSE(EndsWithCall("\xff\xe0"sv));
}

TEST(BranchDecoder, CountsTargetsFromTheEndOfTheInstruction) {
  const auto target = [](std::string_view code) { return BranchDecoder(code, 0x1000).Next()->target; };
  EXPECT_EQ(target("\x90\xe8\xfa\xff\xff\xff"sv), 0x1000);
  EXPECT_EQ(target("\xeb\xfe"sv), 0x1000);
  EXPECT_EQ(target("\x0f\x84\x10\0\0\0"sv), 0x1016);
  EXPECT_EQ(target("\xff\x25\0\x01\0\0"sv), 0x1106);
}

TEST(BranchDecoder, TakesNoOperandForAnInstruction) {
  // mov $0xd0ffe8,%eax; pop %rbp; jmp *%rax
  BranchDecoder decoder("\xb8\xe8\xff\xd0\0\x5d\xff\xe0"sv, 0);
  const Branch jump = decoder.Next().value_or(Branch());
  EXPECT_TRUE(jump.start == 6 && !jump.is_call && jump.follows_pop);
  EXPECT_FALSE(decoder.Next());
}

// The second argument of a call that follows the code.
std::optional<std::uint8_t> ArgumentAfter(std::string_view code) {
  const std::string function = "\x90" + std::string(code) + "\xff\xd0";
  return FunctionFlow(function, 0x1000).ConstantArgument(0x1001 + code.size(), 1);
}

TEST(FunctionFlow, FindsTheConstantOfAnArgument) {
  EXPECT_EQ(ArgumentAfter("\xbe\x01\0\0\0\xbe\x80\0\0\0"sv), 128);      // mov $1,%esi; mov $128,%esi
  EXPECT_EQ(ArgumentAfter("\xbe\xde\xff\xff\xff"sv), 222);              // mov $-34,%esi
  EXPECT_EQ(ArgumentAfter("\x31\xf6"sv), 0);                            // xor %esi,%esi
  EXPECT_EQ(ArgumentAfter("\xbe\xfe\0\0\0\x41\xbe\x01\0\0\0"sv), 254);  // mov $254,%esi; mov $1,%r14d
  EXPECT_EQ(ArgumentAfter("\x6a\x01\x5e"sv), 1);                        // push $1; pop %rsi
  EXPECT_EQ(ArgumentAfter("\xbb\x01\0\0\0\xff\xd0\x89\xde"sv), 1);      // mov $1,%ebx; call *%rax; mov %ebx,%esi
  EXPECT_EQ(ArgumentAfter("\xbe\x01\0\0\0\x74\x02\x31\xff"sv), 1);      // mov $1,%esi; je 1f; xor %edi,%edi; 1:
}

TEST(FunctionFlow, FindsNoneWherePathsOrCallsMayChangeIt) {
  EXPECT_EQ(ArgumentAfter("\x89\xde"sv), std::nullopt);                        // mov %ebx,%esi
  EXPECT_EQ(ArgumentAfter("\xbe\x01\0\0\0\xff\xd0"sv), std::nullopt);          // mov $1,%esi; call *%rax
  EXPECT_EQ(ArgumentAfter("\xbe\x01\0\0\0\x0f\x44\xf3"sv), std::nullopt);      // mov $1,%esi; cmove %ebx,%esi
  EXPECT_EQ(ArgumentAfter("\xbe\x01\0\0\0\x74\x02\x31\xf6"sv), std::nullopt);  // mov $1,%esi; je 1f; xor %esi,%esi; 1:
}

TEST(AddressesTaken, AreConstantsAndRelativeLoads) {
  std::vector<std::uint64_t> targets;
  // cmp $0x225670,%rax; lea -0x10(%rip),%rcx
  ForEachAddressTaken("\x48\x3d\x70\x56\x22\0\x48\x8d\x0d\xf0\xff\xff\xff"sv, 0x1000,
                      [&](std::uint64_t, std::uint64_t target) { targets.push_back(target); });
  EXPECT_THAT(targets, testing::ElementsAre(0x225670, 0x1000 + 13 - 0x10));
}

}  // namespace
}  // namespace memprofd
