#include <gtest/gtest.h>

#include <map>
#include <string>

#include "core/base/blake3.h"
#include "core/model/alloc_type.h"
#include "core/model/frame.h"
#include "core/model/schema.h"

// The expected values are those of LLVM 22.
namespace memprofd {
namespace {

TEST(Guid, IsTheStartOfTheMd5) { EXPECT_EQ(Hex(GuidOf("main")), "0xdb956436e78dd5fa"); }

TEST(Guid, DropsOnlyTheSuffixesThatLlvmDrops) {
  for (const char* name : {"f.llvm.123", "f.part.0", "f.part.1.llvm.2"}) EXPECT_EQ(GuidOf(name), GuidOf("f")) << name;
  for (const char* name : {"f.cold", "f.isra.0", "f.__uniq.77", "f.llvm.1.part.2"}) {
    EXPECT_NE(GuidOf(name), GuidOf("f")) << name;
  }
  EXPECT_EQ(GuidOf("f.__uniq.77.llvm.9"), GuidOf("f.__uniq.77"));
}

TEST(Blake3, HashesOneChunkAndTrees) {
  const auto hash_of_length = [](std::size_t length) {
    std::string bytes;
    for (std::size_t i = 0; i < length; ++i) bytes += static_cast<char>(i % 251);
    return Blake3Prefix(bytes);
  };
  EXPECT_EQ(hash_of_length(0), 0xa6a1f9f5b94913af);
  EXPECT_EQ(hash_of_length(1024), 0x06a495f039472142);
  EXPECT_EQ(hash_of_length(1025), 0xb327eb47ae7802d0);
  EXPECT_EQ(hash_of_length(3073), 0x812f010195b42471);
}

TEST(Blake3, GivesTheSameHashesSideBySide) {
  std::string bytes;
  for (std::size_t i = 0; i < 3073; ++i) bytes += static_cast<char>(i % 251);
  const std::map<std::size_t, std::uint64_t> known = {
      {0, 0xa6a1f9f5b94913af}, {1024, 0x06a495f039472142}, {1025, 0xb327eb47ae7802d0}, {3073, 0x812f010195b42471}};
  std::vector<std::string_view> inputs;
  std::vector<std::uint64_t> expected;
  for (std::size_t round = 0; round < 20; ++round) {
    for (const auto& [length, hash] : known) {
      inputs.emplace_back(bytes.data(), length);
      expected.push_back(hash);
    }
    inputs.emplace_back(bytes.data(), round * 50);  // One chunk, which alone takes the path without lanes.
    expected.push_back(Blake3Prefix(inputs.back()));
  }
  EXPECT_EQ(Blake3Prefixes(inputs), expected);
}

TEST(FullStackId, IgnoresInlineFlags) {
  Stack stack = {{Guid{0xa}, 1, 2, true}, {Guid{0xb}, 3, 4}, {Guid{0xc}, 5, 6}, {Guid{0xd}, 7, 8}};
  EXPECT_EQ(Bits(FullStackId(stack)), 0x9a9a21b1b384c36b);
  stack[0].is_inline = false;
  EXPECT_EQ(Bits(FullStackId(stack)), 0x9a9a21b1b384c36b);
}

TEST(Thresholds, ClassifyInSinglePrecision) {
  const auto classify = [](std::uint64_t count, std::uint64_t lifetime, std::uint64_t density) {
    return NameOf(Thresholds{.hot_density = 1000}.Classify(Temperature::Of(count, lifetime, density)));
  };
  EXPECT_EQ(classify(1, 200000, 4), "cold");
  EXPECT_EQ(classify(1, 200000, 5), "notcold");
  EXPECT_EQ(classify(1000, 199999991, 0), "notcold");
  EXPECT_EQ(classify(1000, 199999992, 0), "cold");
  EXPECT_EQ(classify(10000000, 2000000000000, 49999999), "notcold");
  EXPECT_EQ(classify(1, 0, 100000), "notcold");
  EXPECT_EQ(classify(1, 0, 100001), "hot");
  EXPECT_EQ(classify(1000, 0, 100000001), "notcold");
  EXPECT_EQ(classify(0, 300000, 0), "notcold");
  EXPECT_EQ(classify(0, 0, 5), "hot");
}

TEST(Schema, HasTheEntrySizesOfEachRelease) {
  EXPECT_EQ(Schema::FirstFields(19).entry_bytes(), 100);
  EXPECT_EQ(Schema::FirstFields(25).entry_bytes(), 132);
  EXPECT_EQ(Schema::FirstFields().entry_bytes(), 144);
  EXPECT_EQ(Schema::HotCold().entry_bytes(), 28);
}

}  // namespace
}  // namespace memprofd
