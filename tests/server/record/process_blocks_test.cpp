#include "server/record/process_blocks.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <list>
#include <map>
#include <numeric>
#include <random>

namespace memprofd::record {
namespace {

constexpr std::uint32_t kContexts = 12;
using Sizes = std::array<std::uint64_t, kContexts>;

std::uint64_t SumOf(const Sizes& sizes) { return std::accumulate(sizes.begin(), sizes.end(), std::uint64_t{0}); }

// Plays random allocations, frees, forks and exits. The model copies everything, at each fork and after each step.
class RandomRun {
 public:
  struct Moment {
    std::uint64_t time_ns;
    Sizes live;  // Of one process.
  };

  explicit RandomRun(unsigned seed, bool forks) : random_(seed) {
    capture.contexts.resize(kContexts);
    Start(nullptr);
    for (int step = 0; step < 3000; ++step) {
      // Bursts and pauses, so that intervals are both crowded and skipped.
      now_ns_ += 1 + random_() % (random_() % 50 == 0 ? 3'000'000 : 10'000);
      history_.AdvanceTo(now_ns_);
      const auto process = std::next(processes_.begin(), static_cast<int>(random_() % processes_.size()));
      const unsigned choice = random_() % 200;
      if (choice < 2 && forks && processes_.size() < 5) {
        Start(&*process);
      } else if (choice < 4 && processes_.size() > 1) {
        End(process);
      } else {
        choice < (step < 2000 ? 110U : 80U) || process->own.empty() ? Allocate(*process) : Free(*process);
      }
      for (const Process& one : processes_) moments.push_back({now_ns_, one.Live()});
    }
    while (!processes_.empty()) End(std::prev(processes_.end()));
    capture.run.duration_ns = now_ns_;
    history_.Finish(capture);
  }

  Capture capture;
  std::vector<Moment> moments;
  Sizes allocated{};

 private:
  struct Process {
    Process(Capture& into, HeapHistory& history) : blocks(into, history) {}

    Sizes Live() const {
      Sizes live{};
      for (const auto& [address, block] : own) live[block.first] += block.second;
      return live;
    }

    ProcessBlocks blocks;
    std::map<std::uint64_t, std::pair<std::uint32_t, std::uint64_t>> own;  // Context and size, by address.
  };

  void Start(Process* parent) {
    Process& process = processes_.emplace_back(capture, history_);
    if (parent != nullptr) process.blocks.Inherit(parent->blocks, now_ns_), process.own = parent->own;
    history_.Open(process.blocks.heap());
  }

  void End(std::list<Process>::iterator process) {
    process->blocks.End(now_ns_, {});
    processes_.erase(process);
  }

  // Few addresses, so that parents and children use the same ones for different blocks.
  void Allocate(Process& process) {
    std::uint64_t address = 16;
    while (process.own.contains(address)) address += random_() % 2 == 0 ? 16 : 3 << 20;
    const auto context = static_cast<std::uint32_t>(random_() % kContexts);
    const Block block{Block::Packed(1 + random_() % 100'000, 0, false), now_ns_, process.blocks.SeriesOf(context)};
    process.blocks.Insert(address, block, /*thread=*/0);
    process.blocks.AddToHeap(block);
    process.own[address] = {context, block.size()};
    allocated[context] += block.size();
  }

  void Free(Process& process) {
    const auto block = std::next(process.own.begin(), static_cast<int>(random_() % process.own.size()));
    EXPECT_EQ(process.blocks.Free(block->first, {now_ns_}), block->second.second);
    process.own.erase(block);
  }

  std::mt19937 random_;
  HeapHistory history_;
  std::list<Process> processes_;
  std::uint64_t now_ns_ = 0;
};

class RandomRuns : public testing::TestWithParam<unsigned> {
 protected:
  const RandomRun run_{GetParam(), /*forks=*/GetParam() % 3 != 0};
};

TEST_P(RandomRuns, EachBlockCountsOnce) {
  for (std::uint32_t context = 0; context < kContexts; ++context) {
    EXPECT_EQ(run_.capture.contexts[context].blocks.size.total, run_.allocated[context]);
  }
}

TEST_P(RandomRuns, ThePeakIsTheFirstMomentWithTheLargestHeap) {
  const auto peak = std::ranges::max_element(run_.moments, {}, [](const auto& one) { return SumOf(one.live); });
  EXPECT_EQ(run_.capture.run.peak_size, SumOf(peak->live));
  EXPECT_EQ(run_.capture.run.peak_time_ns, peak->time_ns);
  for (std::uint32_t context = 0; context < kContexts; ++context) {
    EXPECT_EQ(run_.capture.contexts[context].blocks.peak_size, peak->live[context]);
  }
}

TEST_P(RandomRuns, EachIntervalShowsItsLargestHeap) {
  const HeapTimeline& timeline = run_.capture.timeline;
  ASSERT_THAT(timeline.live_sizes.size(), testing::AllOf(testing::Gt(255), testing::Le(512)));
  for (std::uint32_t i = 0; i < timeline.live_sizes.size(); ++i) {
    // An interval starts with the heaps that the last step before it left.
    const auto time_of = &RandomRun::Moment::time_ns;
    auto begin = std::ranges::lower_bound(run_.moments, i * timeline.interval_ns, {}, time_of);
    if (begin != run_.moments.begin()) begin = std::ranges::lower_bound(run_.moments, begin[-1].time_ns, {}, time_of);
    const auto end = std::ranges::lower_bound(run_.moments, (i + 1) * timeline.interval_ns, {}, time_of);
    Sizes expected{};
    for (const RandomRun::Moment& moment : std::span(begin, end)) {
      if (SumOf(moment.live) > SumOf(expected)) expected = moment.live;
    }
    Sizes shown{};
    for (const HeapTimeline::Series& series : timeline.series) {
      for (const HeapTimeline::Step& step : series.steps) {
        if (step.interval <= i) shown[series.row] = step.live_size;
      }
    }
    ASSERT_EQ(timeline.live_sizes[i], SumOf(expected)) << "interval " << i;
    ASSERT_EQ(shown, expected) << "interval " << i;
  }
}

// Each list of events is in the order of their clocks. A letter allocates the one address and a digit frees it, in the
// thread of that letter or of the letter with that number.
TEST(ProcessBlocks, EventsOfTwoThreadsMayArriveOutOfOrder) {
  for (const auto& [events, live_count] : {std::pair("0b", 0), {"0a", 1}, {"ab0", 1}, {"ab01", 0}, {"aa0", 0}}) {
    Capture capture{.contexts = {{}}};
    HeapHistory history;
    ProcessBlocks blocks(capture, history);
    history.Open(blocks.heap());
    std::uint64_t time_ns = 0;
    for (const char event : std::string_view(events)) {
      const Block block{Block::Packed(10, 0, false), time_ns += 50, blocks.SeriesOf(0)};
      if (event < 'a') {
        blocks.Free(16, {.time_ns = time_ns, .thread = static_cast<std::uint32_t>(event - '0')});
      } else if (blocks.Insert(16, block, event - 'a')) {
        blocks.AddToHeap(block);
      }
    }
    EXPECT_EQ(blocks.heap().live_size, 10 * live_count) << events;
    blocks.End(time_ns, {});
    EXPECT_EQ(capture.contexts[0].blocks.live_count, live_count) << events;
    EXPECT_EQ(capture.contexts[0].blocks.count, std::ranges::count_if(std::string_view(events), isalpha)) << events;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeded, RandomRuns, testing::Range(0U, 6U));

}  // namespace
}  // namespace memprofd::record
