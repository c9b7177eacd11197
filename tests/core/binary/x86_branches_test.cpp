#include "core/binary/x86_branches.h"

#include <gmock/gmock.h>

#include <random>
#include <string>
#include <vector>

namespace memprofd {
namespace {

using namespace std::string_view_literals;

// The encodings are the GNU assembler's.
TEST(BranchScanner, KnowsTheLengthOfEveryFormOfCall) {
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

TEST(BranchScanner, CountsTargetsFromTheEndOfTheInstruction) {
  const auto target = [](std::string_view code) { return BranchScanner(code, 0x1000).Next()->target; };
  EXPECT_EQ(target("\x90\xe8\xfa\xff\xff\xff"sv), 0x1000);
  EXPECT_EQ(target("\xeb\xfe"sv), 0x1000);
  EXPECT_EQ(target("\x0f\x84\x10\0\0\0"sv), 0x1016);
  EXPECT_EQ(target("\xff\x25\0\x01\0\0"sv), 0x1106);
}

TEST(BranchScanner, StaysWithinAnyBytesAndFindsACallAmongThem) {
  constexpr std::string_view kBytes = "\xe8\xe9\xeb\x0f\xff\x84\x14\x15\x25\x94\x05\x48"sv;
  std::mt19937 random(1);
  for (int round = 0; round < 20'000; ++round) {
    std::vector<char> code(5 + random() % 12);
    for (char& byte : code) byte = kBytes[random() % kBytes.size()];
    const std::uint64_t planted = random() % (code.size() - 4);
    code[planted] = '\xe8';
    bool is_found = false;
    BranchScanner scanner({code.data(), code.size()}, 0);
    while (const std::optional<Branch> branch = scanner.Next()) {
      ASSERT_LE(branch->end, code.size());
      is_found |= branch->is_call && branch->start == planted && branch->end == planted + 5;
    }
    ASSERT_TRUE(is_found);
  }
}

TEST(AddressesTaken, AreConstantsAndRelativeLoads) {
  std::vector<std::uint64_t> targets;
  // cmp $0x225670,%rax; lea -0x10(%rip),%rcx
  ForEachAddressTaken("\x48\x3d\x70\x56\x22\0\x48\x8d\x0d\xf0\xff\xff\xff"sv, 0x1000,
                      [&](std::uint64_t, std::uint64_t target) { targets.push_back(target); });
  EXPECT_THAT(targets, testing::IsSupersetOf({0x225670, 0x1000 + 13 - 0x10}));
}

}  // namespace
}  // namespace memprofd
