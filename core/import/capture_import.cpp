#include "core/import/capture_import.h"

#include <algorithm>
#include <cmath>

#include "core/format/raw_profile.h"
#include "core/source/source_text.h"
#include "core/write/indexed_writer.h"

namespace memprofd {
namespace {

constexpr int kRecordedVersion = 3;
constexpr std::uint64_t kNanosecondsPerMillisecond = 1'000'000;
constexpr std::size_t kContextsBetweenUpdates = 4096;

Schema RecordedSchema(bool counts_accesses) {
  std::vector<Field> fields = Schema::FirstFields().fields();
  if (counts_accesses) return Schema(std::move(fields));
  std::erase_if(fields, [](Field field) {
    return (field >= Field::kTotalAccessCount && field <= Field::kMaxAccessCount) || field >= Field::kDataTypeId;
  });
  return Schema(std::move(fields));
}

std::uint64_t Rounded(double value) { return value < 0x1p63 ? std::llround(value) : UINT64_MAX; }

MemInfo InfoOf(const BlockStatistics& blocks) {
  MemInfo info;
  const auto set = [&](Field total, const Spread<>& spread) {
    // The minimum and the maximum follow their total.
    const auto id = static_cast<std::uint8_t>(total);
    info[total] = spread.total;
    info[static_cast<Field>(id + 1)] = std::min(spread.min, spread.max);
    info[static_cast<Field>(id + 2)] = spread.max;
  };
  info[Field::kAllocCount] = blocks.count;
  set(Field::kTotalSize, blocks.size);
  set(Field::kTotalLifetime, {Rounded(blocks.lifetime_ns.total / kNanosecondsPerMillisecond),
                              blocks.lifetime_ns.min / kNanosecondsPerMillisecond,
                              Rounded(static_cast<double>(blocks.lifetime_ns.max) / kNanosecondsPerMillisecond)});
  set(Field::kTotalAccessCount, blocks.accesses);
  set(Field::kTotalAccessDensity, blocks.density);
  set(Field::kTotalLifetimeAccessDensity, blocks.lifetime_density);
  // LLVM's runtime gives 0 only to a block from before its clock.
  info[Field::kAllocTimestamp] = blocks.last_start_ns / kNanosecondsPerMillisecond + 1;
  info[Field::kDeallocTimestamp] = blocks.last_end_ns / kNanosecondsPerMillisecond + 1;
  info[Field::kAllocCpuId] = blocks.last_start_cpu;
  info[Field::kDeallocCpuId] = blocks.last_end_cpu;
  info[Field::kNumMigratedCpu] = blocks.migrated_count;
  info[Field::kNumLifetimeOverlaps] = blocks.overlap_count;
  info[Field::kNumSameAllocCpu] = blocks.same_start_cpu_count;
  info[Field::kNumSameDeallocCpu] = blocks.same_end_cpu_count;
  info[Field::kAccessHistogramSize] = blocks.histogram.cells.size();
  return info;
}

// One of `parts` nearly equal observations whose sums are those of `whole`.
MemInfo PartOf(const MemInfo& whole, std::uint64_t part, std::uint64_t parts) {
  MemInfo info = whole;
  const Schema all = Schema::FirstFields();
  for (const Field field : all.fields()) {
    if (TraitsOf(field).fold == Fold::kSum) info[field] = whole[field] / parts + (part < whole[field] % parts ? 1 : 0);
  }
  return info;
}

// Adds the steps of one observation to those of another.
std::vector<HeapTimeline::Step> SumOfSteps(std::span<const HeapTimeline::Step> a,
                                           std::span<const HeapTimeline::Step> b) {
  std::vector<HeapTimeline::Step> sum;
  std::array<std::uint64_t, 2> sizes{};
  while (!a.empty() || !b.empty()) {
    const std::uint32_t interval =
        std::min(a.empty() ? UINT32_MAX : a[0].interval, b.empty() ? UINT32_MAX : b[0].interval);
    for (const auto& [steps, size] : {std::pair(&a, &sizes[0]), std::pair(&b, &sizes[1])}) {
      if (steps->empty() || steps->front().interval != interval) continue;
      *size = steps->front().live_size;
      *steps = steps->subspan(1);
    }
    sum.push_back({interval, sizes[0] + sizes[1]});
  }
  return sum;
}

class CaptureImporter {
 public:
  CaptureImporter(Capture capture, const NamingOptions& options, const Progress& progress)
      : capture_(std::move(capture)), progress_(progress), names_(capture_.modules, options, progress) {}

  ImportedCapture Import() && {
    for (const CapturedCall& call : capture_.calls) calls_.push_back(names_.Describe(call));
    names_.AssignGuids();
    for (std::uint32_t context = 0; context < capture_.contexts.size(); ++context) {
      if (context % kContextsBetweenUpdates == 0) progress_.Advance("naming stacks", context, capture_.contexts.size());
      AddStack(context);
    }
    draft_.infos = InfoPool(RecordedSchema(capture_.run.counts_accesses));
    draft_.missed = std::move(capture_.missed);
    draft_.recording.emplace().run = std::move(capture_.run);
    for (Distinct& distinct : distinct_) AddObservations(distinct);
    capture_.contexts = std::vector<CapturedContext>();
    capture_.frames = std::vector<CapturedFrame>();
    AddTimeline();
    draft_.UniteCallSites();
    const SymbolTable symbols = names_.TakeSymbols();
    return {WriteIndexed(draft_, kRecordedVersion, progress_), WithSourceChecksums(symbols, names_.DescribedBinaries()),
            names_.warnings()};
  }

 private:
  using Role = NamedAddress::Role;

  // The contexts that have the same frames, whatever their addresses.
  struct Distinct {
    StackIndex stack;
    const AddressChain* leaf;
    std::uint32_t context;  // The first, which gets the blocks of all.
    std::uint64_t flags;
    std::uint32_t row = 0;
  };

  // Leaves the frames that the program itself would show: from the caller of the allocator to `main`, or to whatever
  // else the C library called.
  std::span<NamedAddress*> OwnFrames(const CapturedContext& context) {
    stack_.clear();
    for (std::uint32_t frame = context.frame; frame != 0; frame = capture_.frames[frame].caller) {
      stack_.push_back(&calls_[capture_.frames[frame].call]);
    }
    if (context.starts_in_sanitizer) DropUnnamedSanitizerFrames();
    const auto has = [](Role role) { return [role](const NamedAddress* one) { return one->role == role; }; };
    std::erase_if(stack_, has(Role::kTooling));
    if (stack_.empty()) stack_.push_back(&calls_[capture_.frames[0].call]);
    std::span frames(stack_);
    while (frames.size() > 1 && frames.front()->role == Role::kAllocator) frames = frames.subspan(1);
    const auto outermost = std::find_if_not(frames.rbegin(), frames.rend(), has(Role::kStartUp));
    if (outermost != frames.rend()) frames = frames.first(frames.rend() - outermost);
    while (frames.size() > 1 && frames.back()->module == CapturedCall::kNoModule)
      frames = frames.first(frames.size() - 1);
    std::size_t depth = 0;
    const auto too_deep =
        std::ranges::find_if(frames, [&](auto* one) { return (depth += one->steps.size()) > kMaxStackDepth; });
    return {frames.begin(), too_deep};
  }

  // In a stripped program only the runtime's outermost function has a name.
  void DropUnnamedSanitizerFrames() {
    constexpr std::size_t kMaxRuntimeFrames = 8;
    const std::span start(stack_.begin(), std::min(stack_.size(), kMaxRuntimeFrames));
    const auto named = std::ranges::find_if(start, [](auto* one) { return one->role != Role::kOrdinary; });
    if (named != start.end() && (*named)->role != Role::kStartUp) {
      stack_.erase(stack_.begin(), stack_.begin() + (named - start.begin()));
    }
  }

  void AddStack(std::uint32_t index) {
    CapturedContext& context = capture_.contexts[index];
    const std::span<NamedAddress*> frames = OwnFrames(context);
    chains_.clear();
    for (NamedAddress* frame : frames) chains_.push_back(&names_.ChainOf(*frame, draft_.stacks));
    const StackIndex stack = records_.AddStack(chains_);
    const auto [known, is_new] = distinct_of_stack_.try_emplace(stack, distinct_.size());
    distinct_of_context_.push_back(known->second);
    if (!is_new) {
      capture_.contexts[distinct_[known->second].context].blocks += context.blocks;
      return;
    }
    const bool is_counted = std::ranges::any_of(frames, &NamedAddress::is_instrumented);
    distinct_.push_back({stack, chains_[0], index,
                         (is_counted ? 0 : HeapCounters::kAccessesUnknown) |
                             (frames[0]->is_instrumented ? 0 : HeapCounters::kAllocatedByLibrary)});
  }

  void AddObservations(Distinct& distinct) {
    DraftRecording& recording = *draft_.recording;
    BlockStatistics& blocks = capture_.contexts[distinct.context].blocks;
    const std::uint64_t flags =
        distinct.flags | (blocks.counted_count < blocks.count ? HeapCounters::kAccessesUnknown : 0);
    const MemInfo whole = InfoOf(blocks);
    distinct.row = static_cast<std::uint32_t>(recording.rows.size());
    recording.rows.push_back({blocks.peak_size, blocks.live_size, blocks.live_count,
                              Rounded(blocks.byte_nanoseconds / 1e9), blocks.temporary_count, blocks.growth_count,
                              blocks.growth_size, flags});
    if (!blocks.histogram.cells.empty()) recording.histograms[distinct.row] = std::move(blocks.histogram);
    const std::uint64_t parts = (blocks.count - 1) / UINT32_MAX + 1;
    for (std::uint64_t part = 0; part < parts; ++part) {
      if (part > 0) recording.rows.push_back({.flags = flags});
      recording.row_of_info.push_back(static_cast<std::uint32_t>(recording.rows.size() - 1));
      PackCounters(draft_.infos.schema(), parts == 1 ? whole : PartOf(whole, part, parts), packed_);
      records_.AddObservation(*distinct.leaf, {distinct.stack, draft_.infos.Add(draft_.infos.schema(), packed_)});
    }
  }

  void AddTimeline() {
    std::map<std::uint32_t, std::vector<HeapTimeline::Step>> by_row;
    for (const HeapTimeline::Series& series : capture_.timeline.series) {
      std::vector<HeapTimeline::Step>& steps = by_row[distinct_[distinct_of_context_[series.row]].row];
      steps = SumOfSteps(steps, series.steps);
    }
    HeapTimeline& timeline = draft_.recording->timeline = std::move(capture_.timeline);
    timeline.series.clear();
    for (auto& [row, steps] : by_row) timeline.series.push_back({row, std::move(steps)});
  }

  Capture capture_;
  const Progress& progress_;
  CaptureNames names_;
  Draft draft_;
  RecordBuilder records_{draft_};
  std::vector<NamedAddress> calls_;  // As in the capture.
  std::vector<Distinct> distinct_;
  HashMap<StackIndex, std::uint32_t> distinct_of_stack_;
  std::vector<std::uint32_t> distinct_of_context_;
  std::vector<NamedAddress*> stack_;
  std::vector<const AddressChain*> chains_;
  std::string packed_;
};

}  // namespace

ImportedCapture ImportCapture(Capture capture, const NamingOptions& options, const Progress& progress) {
  return CaptureImporter(std::move(capture), options, progress).Import();
}

}  // namespace memprofd
