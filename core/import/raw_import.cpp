#include "core/import/raw_import.h"

#include <algorithm>

#include "core/base/advice.h"
#include "core/base/vectors.h"
#include "core/model/mem_info.h"

namespace memprofd {
namespace {

constexpr std::size_t kDefaultRawDepth = 30;
// Below this it is what the C library takes for its streams and locales.
constexpr std::uint64_t kNotableDroppedSize = 32 << 10;
constexpr std::uint64_t kNotableChargedSize = 128 << 10;
constexpr std::uint64_t kNotableChargedPart = 10;  // One in this many.
constexpr std::size_t kContextsBetweenReports = 1024;

ContextId IdOfPooledStack(const StackPool& pool, StackIndex stack) {
  std::vector<Frame> frames;
  for (const FrameIndex frame : pool[stack]) frames.push_back(pool.frames()[frame]);
  return FullStackId(frames);
}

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

std::string DroppedBytesNote(std::uint64_t dropped_size, std::uint64_t total_size) {
  return fmt::format(
      "{} bytes ({:.0f}% of all) were dropped from a raw dump because no frame of their stacks could be symbolized{}",
      dropped_size, 100 * static_cast<double>(dropped_size) / static_cast<double>(total_size),
      Advice(NextStep::kRecordDropped));
}

void WarnOfUnexplainedModules(const RawSummary& summary, std::uint64_t total_size, std::vector<std::string>& warnings) {
  for (const UnexplainedModule& module : summary.unexplained_modules) {
    if (module.self_size < kNotableChargedSize || module.self_size < total_size / kNotableChargedPart) continue;
    warnings.push_back(
        fmt::format("{} bytes were allocated in a module ({}) that is not among the binaries, and are charged to its "
                    "callers{}",
                    module.self_size, module.build_id.empty() ? "no build id" : "build id " + module.build_id,
                    Advice(NextStep::kAddBinary)));
  }
}

}  // namespace

// Nothing if none of its addresses resolves.
std::optional<StackIndex> RawImporter::AddContext(const RawProfile& raw, const RawContext& context,
                                                  RawSummary& summary) {
  chains_.clear();
  for (std::size_t i = 0; i < context.depth(); ++i) {
    if (const AddressChain* chain = resolver_.Resolve(context.AddressAt(i))) chains_.push_back(chain);
  }
  if (chains_.empty()) return std::nullopt;
  const StackIndex stack = records_.AddStack(chains_);
  if (summary.observations++ == 0) draft_.infos.KeepOnly(raw.schema());
  records_.AddObservation(*chains_[0], {stack, draft_.infos.Add(raw.schema(), context.counters)});
  return stack;
}

std::vector<std::string> RawImporter::Notes() const {
  std::vector<std::string> notes = resolver_.Notes();
  notes.push_back(LargeBlocksNote());
  return notes;
}

RawSummary RawImporter::Add(const RawProfile& raw, std::vector<std::string>& warnings) {
  RawSummary summary{.version = raw.version(), .segments = raw.dumps().back().size(), .dumps = raw.dumps().size()};
  const std::vector<RawContext>& contexts = raw.contexts();
  std::uint64_t total_size = 0;  // Both without start-up blocks.
  std::uint64_t avoidably_dropped_size = 0;
  std::size_t next = 0;
  for (std::size_t dump = 0; dump < raw.dumps().size(); ++dump) {
    resolver_.SelectProcess(raw.dumps()[dump], warnings);
    for (; next < contexts.size() && contexts[next].dump == dump; ++next) {
      if (next % kContextsBetweenReports == 0) progress_.Advance("symbolizing", next, contexts.size());
      const std::uint64_t size = raw.Get(contexts[next], Field::kTotalSize);
      const std::optional<StackIndex> stack = AddContext(raw, contexts[next], summary);
      const bool is_dropped = !stack;
      if (stack && raw.histograms().contains(next)) {
        summary.histograms[IdOfPooledStack(draft_.stacks, *stack)] += raw.histograms().at(next);
      }
      if (is_dropped) summary.dropped_size = SaturatingAdd(summary.dropped_size, size);
      resolver_.Account(contexts[next], size, is_dropped);
      if (is_dropped && IsStartUpBlock(raw, contexts[next])) continue;
      total_size = SaturatingAdd(total_size, size);
      if (is_dropped) avoidably_dropped_size = SaturatingAdd(avoidably_dropped_size, size);
    }
  }
  if (!contexts.empty() && summary.observations == 0) throw resolver_.NothingResolved();
  progress_.Advance("symbolizing", next, contexts.size());

  RemoveRepeats(warnings);
  WarnOfCutStacks(raw, warnings);
  if (avoidably_dropped_size >= kNotableDroppedSize)
    draft_.missed.push_back(DroppedBytesNote(avoidably_dropped_size, total_size));
  summary.unexplained_modules = resolver_.TakeUnexplainedModules();
  WarnOfUnexplainedModules(summary, total_size, warnings);
  if (raw.log_text_bytes() != 0) {
    warnings.push_back(
        fmt::format("{} bytes of log text are skipped; verbosity and atexit in MEMPROF_OPTIONS write it "
                    "beside the dump, and llvm-profdata refuses such a file",
                    raw.log_text_bytes()));
  }
  if (raw.version() == 1) warnings.emplace_back("raw version 1 records minimums as max_size and max_access_count");
  return summary;
}

}  // namespace memprofd
