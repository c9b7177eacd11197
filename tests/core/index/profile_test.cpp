#include "core/index/profile.h"

#include <gmock/gmock.h>

#include <map>
#include <random>
#include <set>

#include "core/query/scratch.h"
#include "core/write/indexed_writer.h"
#include "tests/core/write/test_profiles.h"
#include "tests/support/errors.h"

namespace memprofd {
namespace {

using SizeByStack = std::map<Stack, std::uint64_t>;

// Each stack grows from the root end of an earlier one. Few functions, so that they recur.
SizeByStack RandomStacks(std::size_t count) {
  std::mt19937 random(static_cast<unsigned>(count));
  std::vector<Stack> stacks(1);
  SizeByStack sizes = {{{}, 1}};
  while (sizes.size() < count) {
    const Stack& known = stacks[random() % stacks.size()];
    Stack stack(random() % (random() % 200 == 0 ? 50 : 5));
    for (Frame& frame : stack) {
      frame = {Guid{1 + random() % 12}, static_cast<std::uint32_t>(random() % 3),
               static_cast<std::uint32_t>(random() % 2)};
    }
    stack.insert(stack.end(), known.begin() + static_cast<std::ptrdiff_t>(random() % (known.size() / 3 + 1)),
                 known.end());
    if (sizes.try_emplace(stack, sizes.size() + 1).second) stacks.push_back(stack);
  }
  return sizes;
}

std::string FileOfStacks(const SizeByStack& sizes, int version) {
  std::vector<Record> records;
  for (const auto& [stack, size] : sizes) {
    MemInfo info;
    info[Field::kAllocCount] = 1;
    info[Field::kTotalSize] = size;
    info[Field::kTotalLifetime] = 1000 * (size % 2);
    records.push_back({stack.empty() ? Guid{1} : stack[0].guid, {{stack, info}}});
  }
  return WriteIndexed(DraftOf(records, Schema::HotCold()), version);
}

// More contexts than one slice holds; V4 has them in call-tree order and V2 has not.
class IndexesOfVersion : public testing::TestWithParam<int> {
 protected:
  IndexesOfVersion() {
    StackCursor cursor(profile_.Frames());
    stacks_.resize(profile_.Contexts().size());
    for (ContextIndex context{}; context < stacks_.size(); ++context) {
      profile_.ReadStack(context, cursor, stacks_[context]);
    }
  }

  const SizeByStack sizes_ = RandomStacks(TreeSlice::kMaxContexts + 300);
  const std::string file_ = FileOfStacks(sizes_, GetParam());
  const Profile profile_{file_};
  std::vector<Stack> stacks_;
};

INSTANTIATE_TEST_SUITE_P(Profile, IndexesOfVersion, testing::Values(2, 4));

TEST_P(IndexesOfVersion, HoldEveryContextOnceAndFindThemByFunction) {
  SizeByStack found;
  std::vector<ContextIndex> through_either;
  for (ContextIndex context{}; context < stacks_.size(); ++context) {
    for (const Observation& observation : profile_.Contexts().ObservationsOf(context)) {
      found[stacks_[context]] += observation.total_size;
    }
    const auto is_either = [](const Frame& frame) { return frame.guid == Guid{3} || frame.guid == Guid{7}; };
    if (std::ranges::any_of(stacks_[context], is_either)) through_either.push_back(context);
  }
  EXPECT_TRUE(found == sizes_);
  const std::array either = {*profile_.Functions().Find(Guid{7}), *profile_.Functions().Find(Guid{3})};
  EXPECT_EQ(profile_.ContextsByFunction().Through(either), through_either);
  EXPECT_EQ(profile_.Lines().size(), 12 * 3);
}

TEST_P(IndexesOfVersion, TreeGivesEachStackFromItsLeafAndFromItsNodes) {
  const std::span<const Frame> frames = profile_.Frames().frames();
  std::vector<Stack> ascended;
  std::vector<Stack> covered(stacks_.size());
  ASSERT_EQ(profile_.Tree().slices().size(), 2);
  for (const TreeSlice& slice : profile_.Tree().slices()) {
    for (std::size_t context = 0; context < slice.size(); ++context) {
      Stack& stack = ascended.emplace_back();
      TreeSlice::Ascent ascent = slice.BelowLeafOf(context);
      for (FrameIndex at = slice.Ascend(ascent); at != kNoFrame; at = slice.Ascend(ascent)) stack.push_back(frames[at]);
    }
    TreeSlice::NodeBuffer buffer;
    for (const auto [frame, begin, end] : slice.ListNodes(buffer, [](FrameIndex) { return true; })) {
      for (std::size_t context = begin; context < end; ++context) {
        Stack& stack = covered[slice.ContextAt(context)];
        EXPECT_TRUE(context != begin || slice.EndOf(context, stack.size()) == end);
        stack.insert(stack.begin(), frames[frame]);
      }
    }
  }
  EXPECT_TRUE(ascended == stacks_);
  EXPECT_TRUE(covered == stacks_);
}

TEST(CallTree, HasOneNodeForEachRootEndOfAFileInTreeOrder) {
  const SizeByStack sizes = RandomStacks(500);
  std::set<Stack> root_ends;
  for (const auto& [stack, size] : sizes) {
    for (auto frame = stack.begin(); frame != stack.end(); ++frame) root_ends.emplace(frame, stack.end());
  }
  const std::string file = FileOfStacks(sizes, 4);
  EXPECT_EQ(Profile(file).Tree().slices()[0].node_count(), root_ends.size());
}

TEST(Profile, ACancelledBuildLeavesTheWorkToTheNextCaller) {
  const std::string file = FileOfStacks(RandomStacks(50), 4);
  const Profile profile(file);
  std::stop_source left;
  left.request_stop();
  const auto is_cancelled = FailsWith(ErrorCode::kCancelled, "cancelled");
  EXPECT_THAT([&] { profile.RecordsByGuid(left.get_token()); }, is_cancelled);
  EXPECT_THAT([&] { profile.Contexts(left.get_token()); }, is_cancelled);
  EXPECT_EQ(profile.Contexts().size(), 50);
  EXPECT_THAT([&] { profile.Tree(left.get_token()); }, is_cancelled);
  EXPECT_THAT([&] { profile.ContextsWithId(ContextId{1}, left.get_token()); }, is_cancelled);
  EXPECT_EQ(profile.Tree().slices()[0].size(), 50);
  EXPECT_THAT([&] { profile.ContextsByFunction(left.get_token()); }, is_cancelled);
}

TEST(Profile, EstimatesAndStandingTotalsBuildNothing) {
  const std::string file = FileOfStacks(RandomStacks(100), 4);
  const Profile profile(file, {.cold_lifetime_s = 1});
  const std::uint64_t pass_bytes = PassScratchBytes(profile);
  const std::uint64_t flame_bytes = FlameScratchBytes(profile);
  EXPECT_GT(IndexBuildBytes(profile), 0);
  EXPECT_EQ(profile.standing_totals(), nullptr);
  EXPECT_EQ(profile.memory_bytes(), 0);

  profile.Contexts();
  EXPECT_EQ(IndexBuildBytes(profile), 0);
  EXPECT_LE(PassScratchBytes(profile), pass_bytes);
  EXPECT_LE(FlameScratchBytes(profile), flame_bytes);
  const Totals& totals = *profile.standing_totals();
  EXPECT_EQ(totals[Metric::kTotalSize], 100 * 101 / 2);
  EXPECT_EQ(totals[Metric::kColdSize], 50 * 50);  // The odd sizes live for a second.
}

}  // namespace
}  // namespace memprofd
