#include "core/hints/for_compiler.h"

#include <algorithm>

#include "core/base/advice.h"
#include "core/base/error.h"
#include "core/base/vectors.h"
#include "core/format/raw_profile.h"
#include "core/model/hint.h"

namespace memprofd {
namespace {

constexpr std::uint64_t kSyntheticColdLifetimeMs = 1'000'000'000;
// One access per byte and second, in a lifetime of 0. The runtime would store a multiple of 1,000.
constexpr std::uint64_t kSyntheticWarmDensity = 100;

bool IsSynthetic(Temperature mean) {
  const Temperature synthetic = mean.lifetime_ms > 0 ? Temperature::Of(1, kSyntheticColdLifetimeMs, 0)
                                                     : Temperature::Of(1, 0, kSyntheticWarmDensity);
  return mean.lifetime_ms == synthetic.lifetime_ms && mean.access_density == synthetic.access_density;
}

// Of all observations of one context.
struct BytesByClass {
  std::uint64_t cold = 0;
  std::uint64_t warm = 0;

  // The class that has most of the bytes, with those. Cold loses a tie.
  ClassifiedSize Majority() const {
    return cold > warm ? ClassifiedSize{cold, AllocType::kCold} : ClassifiedSize{warm, AllocType::kNotCold};
  }
};

InfoIndex AddSynthetic(InfoPool& infos, const ClassifiedSize& winner) {
  MemInfo info;
  info[Field::kAllocCount] = 1;
  info[Field::kTotalSize] = winner.size;
  info[Field::kTotalLifetime] = winner.is_cold() ? kSyntheticColdLifetimeMs : 0;
  info[Field::kTotalLifetimeAccessDensity] = winner.is_cold() ? 0 : kSyntheticWarmDensity;
  std::string packed;
  PackCounters(infos.schema(), info, packed);
  return infos.Add(infos.schema(), packed);
}

Frame SiteOf(Frame frame) {
  frame.is_inline = false;
  return frame;
}

// Equal for the stacks of one context id.
std::uint64_t HashOfSites(const StackPool& stacks, StackIndex stack) {
  std::uint64_t hash = 0;
  for (const FrameIndex frame : stacks[stack]) hash = Mix(hash, hash_value(SiteOf(stacks.frames()[frame])));
  return hash;
}

// A function that is inlined into itself has each observation several times.
std::uint64_t CopiesUnder(Guid function, const StackPool& stacks, StackIndex stack) {
  std::uint64_t copies = 0;
  for (const FrameIndex frame : stacks[stack]) {
    copies += stacks.frames()[frame].guid == function ? 1 : 0;
    if (!stacks.frames()[frame].is_inline) break;
  }
  return std::max<std::uint64_t>(copies, 1);
}

void AddCallees(Draft& draft, const HashMap<StackIndex, std::uint64_t>& alloc_stacks) {
  const std::span<const Frame> frames = draft.stacks.frames();
  HashSet<std::uint64_t> seen;  // Pairs of frames.
  HashMap<Frame, std::vector<Guid>> callees;
  for (const auto& [index, id] : alloc_stacks) {
    const std::span<const FrameIndex> stack = draft.stacks[index];
    for (std::size_t i = 1; i < stack.size(); ++i) {
      if (!seen.insert(std::uint64_t{stack[i]} << 32 | stack[i - 1]).second) continue;
      callees[SiteOf(frames[stack[i]])].push_back(frames[stack[i - 1]].guid);
    }
  }
  for (auto& [site, guids] : callees) SortDistinct(guids);
  for (DraftRecord& record : draft.records()) {
    for (DraftCall& call : record.calls) {
      const std::span<const FrameIndex> stack = draft.stacks[call.stack];
      const auto found = stack.empty() ? callees.end() : callees.find(SiteOf(frames[stack[0]]));
      if (found == callees.end()) continue;
      call.callees.insert(call.callees.end(), found->second.begin(), found->second.end());
      RemoveRepeats(call.callees);
    }
  }
}

}  // namespace

std::size_t RewriteForCompiler(Draft& draft, const Thresholds& thresholds) {
  InfoPool synthetic(Schema::HotCold());
  for (const Field field : synthetic.schema().fields()) {
    if (draft.infos.schema().Has(field)) continue;
    Fail(ErrorCode::kUnsupported, "a profile for the compiler needs the field {}, which an input lacks{}",
         TraitsOf(field).name, Advice(NextStep::kInstrument));
  }
  HashMap<StackIndex, std::uint64_t> ids;
  HashMap<std::uint64_t, BytesByClass> bytes_by_id;
  for (const DraftRecord& record : draft.records()) {
    // Each function of the inline chain has the context's observations, so only the first record counts.
    HashMap<StackIndex, BytesByClass> own;
    for (const DraftAlloc& alloc : record.allocs) {
      const auto [id, is_new] = ids.try_emplace(alloc.stack);
      if (is_new) id->second = HashOfSites(draft.stacks, alloc.stack);
      if (!is_new && !own.contains(alloc.stack)) continue;
      const bool is_counted =
          !draft.recording || !draft.recording->CountersOf(alloc.info).Has(HeapCounters::kAccessesUnknown);
      const bool is_cold = is_counted && thresholds.Classify(draft.infos.TemperatureOf(alloc.info)) == AllocType::kCold;
      std::uint64_t& bytes = is_cold ? own[alloc.stack].cold : own[alloc.stack].warm;
      bytes = SaturatingAdd(bytes, draft.infos.Get(alloc.info, Field::kTotalSize));
    }
    for (const auto& [stack, bytes] : own) {
      const std::uint64_t copies = CopiesUnder(record.guid, draft.stacks, stack);
      BytesByClass& sum = bytes_by_id[ids[stack]];
      sum = {SaturatingAdd(sum.cold, bytes.cold / copies), SaturatingAdd(sum.warm, bytes.warm / copies)};
    }
  }
  draft.recording.reset();
  for (DraftRecord& record : draft.records()) {
    HashSet<StackIndex> filed;
    std::vector<DraftAlloc> allocs;
    for (const DraftAlloc& alloc : record.allocs) {
      if (!filed.insert(alloc.stack).second) continue;
      allocs.push_back({alloc.stack, AddSynthetic(synthetic, bytes_by_id[ids[alloc.stack]].Majority())});
    }
    record.allocs = std::move(allocs);
  }
  draft.infos = std::move(synthetic);
  draft.summary.reset();
  draft.UniteCallSites();
  AddCallees(draft, ids);
  return std::ranges::count_if(bytes_by_id, [](const auto& context) { return context.second.Majority().is_cold(); });
}

bool IsForCompiler(const InfoPool& infos, InfoIndex first) {
  for (InfoIndex info = first; info < infos.size(); ++info) {
    if (!IsSynthetic(infos.TemperatureOf(info))) return false;
  }
  return first < infos.size();
}

bool IsForCompiler(const ContextTable& contexts) {
  for (ContextIndex context{}; context < contexts.size(); ++context) {
    if (!std::ranges::all_of(contexts.ObservationsOf(context), IsSynthetic, &Observation::temperature)) return false;
  }
  return contexts.size() > 0;
}

}  // namespace memprofd
