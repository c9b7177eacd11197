#include "core/import/raw_import.h"

#include <algorithm>

#include "core/base/vectors.h"
#include "core/model/mem_info.h"

namespace memprofd {
namespace {

constexpr std::size_t kDefaultRawDepth = 30;
constexpr double kNotableDroppedShare = 0.1;
constexpr std::uint64_t kNotableDroppedSize = 128 << 10;
constexpr std::uint64_t kNotableChargedSize = 128 << 10;
constexpr std::uint64_t kNotableChargedPart = 10;  // One in this many.
constexpr std::size_t kContextsBetweenReports = 1024;

// Files the contexts of one raw profile under their functions.
class RecordBuilder {
 public:
  RecordBuilder(const RawProfile& raw, AddressResolver& resolver, Draft& draft, RawSummary& summary)
      : raw_(raw), resolver_(resolver), draft_(draft), summary_(summary) {}

  // False if none of its addresses resolves.
  bool Add(const RawContext& context) {
    const AddressChain* leaf = nullptr;
    stack_.clear();
    for (std::size_t i = 0; i < context.depth(); ++i) {
      const AddressChain* chain = resolver_.Resolve(context.AddressAt(i));
      if (chain == nullptr) continue;
      // The allocation itself is no call site, though the inlined calls that lead to it are.
      AddCallSites(*chain, leaf == nullptr ? 1 : 0);
      if (leaf == nullptr) leaf = chain;
      for (const FrameIndex frame : chain->frames) stack_.push_back(frame);
    }
    if (leaf == nullptr) return false;
    if (stack_.size() > kMaxStackDepth) {
      Fail(ErrorCode::kTooLarge, "a stack has {} frames, and the limit is {}; run with a smaller malloc_context_size",
           stack_.size(), kMaxStackDepth);
    }

    if (summary_.observations++ == 0) draft_.infos.KeepOnly(raw_.schema());
    const DraftAlloc alloc{draft_.stacks.Intern(stack_), draft_.infos.Add(raw_.schema(), context.counters)};
    for (const FrameIndex frame : leaf->frames) draft_.RecordOf(GuidAt(frame)).allocs.push_back(alloc);
    return true;
  }

  // For the context that was added last.
  void AddHistogram(const AccessHistogram& histogram) {
    std::vector<Frame> frames;
    frames.reserve(stack_.size());
    for (const FrameIndex frame : stack_) frames.push_back(draft_.stacks.frames()[frame]);
    summary_.histograms[FullStackId(frames)] += histogram;
  }

 private:
  Guid GuidAt(FrameIndex frame) const { return draft_.stacks.frames()[frame].guid; }

  // Gives the whole chain to the functions of its frames from `first` on, once for each function and address.
  void AddCallSites(const AddressChain& chain, std::size_t first) {
    if (chain.number >= filed_frames_.size()) filed_frames_.resize(resolver_.chain_count());
    const std::span<const FrameIndex> frames = chain.frames;
    std::size_t& filed = filed_frames_[chain.number];
    for (; filed + first < frames.size(); ++filed) {
      const Guid guid = GuidAt(frames[frames.size() - 1 - filed]);
      if (std::ranges::any_of(frames.last(filed), [&](FrameIndex outer) { return GuidAt(outer) == guid; })) continue;
      draft_.RecordOf(guid).calls.push_back({draft_.stacks.Intern(frames)});
    }
  }

  const RawProfile& raw_;
  AddressResolver& resolver_;
  Draft& draft_;
  RawSummary& summary_;
  std::vector<FrameIndex> stack_;
  std::vector<std::size_t> filed_frames_;  // By chain: how many of its outer frames have their call site.
};

void WarnOfCutStacks(const RawProfile& raw, std::vector<std::string>& warnings) {
  const std::vector<RawContext>& contexts = raw.contexts();
  if (contexts.empty() || std::ranges::max(contexts, {}, &RawContext::depth).depth() != kDefaultRawDepth) return;
  warnings.push_back(fmt::format(
      "{} of {} stacks look cut at {} frames, the runtime's default; for their outer frames "
      "run with MEMPROF_OPTIONS=malloc_context_size=255",
      std::ranges::count(contexts, kDefaultRawDepth, &RawContext::depth), contexts.size(), kDefaultRawDepth));
}

// libstdc++ sets memory aside for exceptions before `main`, where no option finds a frame of the program. The block is
// never freed, so each dump reports it again.
bool IsStartUpBlock(const RawProfile& raw, const RawContext& context) {
  constexpr std::uint64_t kUpToGcc12 = 72'704;
  constexpr std::uint64_t kFromGcc13 = 73'728;
  const std::uint64_t count = raw.Get(context, Field::kAllocCount);
  const std::uint64_t size = raw.Get(context, Field::kTotalSize);
  return count <= raw.dumps().size() && (size == count * kUpToGcc12 || size == count * kFromGcc13);
}

void WarnOfDroppedBytes(std::uint64_t dropped_size, std::uint64_t total_size, RawOrigin origin,
                        std::vector<std::string>& warnings) {
  if (dropped_size < kNotableDroppedSize) return;
  const double share = static_cast<double>(dropped_size) / static_cast<double>(total_size);
  if (share < kNotableDroppedShare) return;
  warnings.push_back(
      fmt::format("{} bytes ({:.0f}% of all) were dropped because no frame of their stacks could be "
                  "symbolized; {}",
                  dropped_size, 100 * share,
                  origin == RawOrigin::kRecordCommand
                      ? "record with --slow-unwind to unwind through libraries without frame pointers"
                      : "run with MEMPROF_OPTIONS=fast_unwind_on_malloc=0 to unwind through libraries, or add those "
                        "with --binary"));
}

void WarnOfUnexplainedModules(const RawSummary& summary, std::uint64_t total_size, std::vector<std::string>& warnings) {
  for (const UnexplainedModule& module : summary.unexplained_modules) {
    if (module.self_size < kNotableChargedSize || module.self_size < total_size / kNotableChargedPart) continue;
    warnings.push_back(
        fmt::format("{} bytes were allocated in a module ({}) that is not among the binaries, and are charged to its "
                    "callers; add that build with --binary",
                    module.self_size, module.build_id.empty() ? "no build id" : "build id " + module.build_id));
  }
}

}  // namespace

RawSummary ImportRaw(const RawProfile& raw, AddressResolver& resolver, Draft& draft, std::vector<std::string>& warnings,
                     const Progress& progress, RawOrigin origin) {
  RawSummary summary{.version = raw.version(), .segments = raw.dumps().back().size(), .dumps = raw.dumps().size()};
  RecordBuilder records(raw, resolver, draft, summary);
  const std::vector<RawContext>& contexts = raw.contexts();
  std::uint64_t total_size = 0;  // Both without start-up blocks.
  std::uint64_t avoidably_dropped_size = 0;
  std::size_t next = 0;
  for (std::size_t dump = 0; dump < raw.dumps().size(); ++dump) {
    resolver.SelectProcess(raw.dumps()[dump], warnings);
    for (; next < contexts.size() && contexts[next].dump == dump; ++next) {
      if (next % kContextsBetweenReports == 0) progress.Advance("symbolizing", next, contexts.size());
      const std::uint64_t size = raw.Get(contexts[next], Field::kTotalSize);
      const bool is_dropped = !records.Add(contexts[next]);
      if (!is_dropped && raw.histograms().contains(next)) records.AddHistogram(raw.histograms().at(next));
      if (is_dropped) summary.dropped_size = SaturatingAdd(summary.dropped_size, size);
      resolver.Account(contexts[next], size, is_dropped);
      if (is_dropped && IsStartUpBlock(raw, contexts[next])) continue;
      total_size = SaturatingAdd(total_size, size);
      if (is_dropped) avoidably_dropped_size = SaturatingAdd(avoidably_dropped_size, size);
    }
  }
  if (!contexts.empty() && summary.observations == 0) throw resolver.NothingResolved();
  progress.Advance("symbolizing", next, contexts.size());

  RemoveRepeats(warnings);
  if (origin == RawOrigin::kProgram) WarnOfCutStacks(raw, warnings);
  WarnOfDroppedBytes(avoidably_dropped_size, total_size, origin, warnings);
  summary.unexplained_modules = resolver.TakeUnexplainedModules();
  if (origin == RawOrigin::kProgram) WarnOfUnexplainedModules(summary, total_size, warnings);
  if (origin == RawOrigin::kProgram && raw.log_text_bytes() != 0) {
    warnings.push_back(
        fmt::format("{} bytes of log text are skipped; verbosity and atexit in MEMPROF_OPTIONS write it "
                    "beside the dump, and llvm-profdata refuses such a file",
                    raw.log_text_bytes()));
  }
  if (raw.version() == 1) warnings.emplace_back("raw version 1 records minimums as max_size and max_access_count");
  return summary;
}

}  // namespace memprofd
