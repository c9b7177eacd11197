// Predicts which cold contexts clang can hint, by the steps that the compiler and the link take:
//
// 1. Each context gets the class of its largest observation.
// 2. Contexts are grouped by allocation site, which is their leaf frame. Sites are independent, and run in parallel.
// 3. The contexts of a site are split by their next caller, frame by frame, until each group is all cold or has no cold
//    context. This walks the compiler's trie without building it. A stack that ends in a mixed group is inseparable.
// 4. A cold group is hinted directly if all frames up to the split are inlined, and otherwise needs clones. A call on
//    the way that the link cannot redirect, being indirect or without a line, refuses the hint.
// 5. A cold context that needs clones and differs from a warm one only in its depth of recursion is refused too.

#include "core/hints/hint_prediction.h"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/base/advice.h"
#include "core/base/hash.h"
#include "core/base/parallel.h"
#include "core/format/byte_cursor.h"

namespace memprofd {
namespace {

using KeySet = HashSet<std::uint64_t>;

// The compiler keeps 16 bits of a line offset, and a call that has lost its line has a negative one.
constexpr std::uint32_t kMaxMatchedOffset = 0xffff;

std::vector<FrameIndex> NumberSites(std::span<const Frame> frames) {
  HashMap<Frame, FrameIndex> inlined;
  std::vector<FrameIndex> sites(frames.size());
  for (FrameIndex at{}; at < frames.size(); ++at) {
    sites[at] = at;
    if (frames[at].is_inline) inlined[{frames[at].guid, frames[at].line_offset, frames[at].column}] = at;
  }
  for (FrameIndex at{}; at < frames.size(); ++at) {
    if (const auto inlined_variant = inlined.find(frames[at]); inlined_variant != inlined.end()) {
      sites[at] = sites[inlined_variant->second] = std::min(at, inlined_variant->second);
    }
  }
  return sites;
}

// Hashes of a context's sites.
struct PathKeys {
  std::uint64_t whole;
  std::uint64_t without_repeats;  // Without the sites that it has met before, so equal to `whole` without recursion.
};

LargeVector<PathKeys> HashPaths(const Question& question, std::span<const FrameIndex> sites) {
  const std::span<const TreeSlice> slices = question.profile.Tree(question.stop).slices();
  LargeVector<PathKeys> keys(question.profile.Contexts().size());
  RunInParts(slices.size(), PartsFor(keys.size()), [&](std::size_t, std::size_t begin, std::size_t end) {
    std::vector<FrameIndex> path(kMaxStackDepth);
    std::vector<PathKeys> above(kMaxStackDepth + 1, {HashSeed(), HashSeed()});
    std::vector<std::uint16_t> first_level(
        sites.size());  // May be left from another stack, so it is checked against `path`.
    for (const TreeSlice& slice : slices.subspan(begin, end - begin)) {
      ThrowIfStopped(question.stop);
      for (std::size_t context = 0; context < slice.size(); ++context) {
        for (std::size_t level = slice.SharedBy(context); level < slice.DepthOf(context); ++level) {
          const FrameIndex site = path[level] = sites[slice.FrameAt(context, level)];
          const bool is_met = first_level[site] < level && path[first_level[site]] == site;
          if (!is_met) first_level[site] = static_cast<std::uint16_t>(level);
          const auto [whole, without_repeats] = above[level];
          above[level + 1] = {Mix(whole, site), is_met ? without_repeats : Mix(without_repeats, site)};
        }
        keys[slice.ContextAt(context)] = above[slice.DepthOf(context)];
      }
    }
  });
  return keys;
}

// Decides the contexts of one allocation site at a time. Safe from any thread, for different sites.
class SitePredictor {
 public:
  // A context on its way from the leaf towards the root.
  struct Walker {
    ContextIndex context;
    FrameIndex site;
    TreeSlice::Ascent ascent;
    bool is_cold;
    bool is_inline;    // Whether its present frame is inlined.
    bool needs_clone;  // Whether it has passed a frame that is not.
  };

  SitePredictor(const Question& question, HintPrediction& prediction)
      : question_(question),
        prediction_(prediction),
        frames_(question.profile.Frames().frames()),
        tree_(question.profile.Tree()),
        keys_(HashPaths(question, prediction.sites)) {
    for (const Frame& frame : frames_) is_inline_.push_back(frame.is_inline);
  }

  Walker AtLeafOf(ContextIndex context) const {
    Walker walker{.context = context,
                  .ascent = tree_.SliceOf(context).BelowLeafOf(CallTree::WithinSlice(context)),
                  .is_inline = true};
    StepUp({&walker, 1});
    return walker;
  }

  void Predict(std::span<Walker> all) {
    for (const Walker& walker : all) {
      PrefetchLine(&keys_[walker.context]);
      PrefetchLine(&HintOf(walker));
    }
    const std::vector<Repeat> repeats = RemoveRepeatedIds(all);
    const std::span<Walker> distinct = all.first(all.size() - repeats.size());
    for (Walker& walker : distinct) walker.is_cold = HintOf(walker).winner.is_cold();
    Separate(distinct);
    RefuseRecursion(distinct);
    for (const Repeat& repeat : repeats) {
      (prediction_.contexts[repeat.context] = prediction_.contexts[repeat.first]).is_repeat = true;
    }
  }

 private:
  // Contexts that agree in their first `depth` sites.
  struct TrieNode {
    std::span<Walker> walkers;
    std::uint16_t depth;
    HintOutcome obstacle;
  };

  struct Repeat {
    ContextIndex context;
    ContextIndex first;
  };

  PredictedHint& HintOf(const Walker& walker) const { return prediction_.contexts[walker.context]; }

  // The loops are apart so that the cache misses of each overlap.
  void StepUp(std::span<Walker> walkers) const {
    for (Walker& walker : walkers) walker.site = tree_.SliceOf(walker.context).Ascend(walker.ascent);
    for (Walker& walker : walkers) {
      walker.needs_clone |= !walker.is_inline;
      if (walker.site == kNoFrame) continue;
      walker.is_inline = is_inline_[walker.site];
      walker.site = prediction_.sites[walker.site];
    }
  }

  // Contexts that differ only in inline flags have one id, and are one to the compiler. Moves the first with each id to
  // the front of `all`, gives it the winning observation among them, and returns the others.
  std::vector<Repeat> RemoveRepeatedIds(std::span<Walker> all) const {
    std::vector<Repeat> repeats;
    if (all.size() == 1) return repeats;
    HashMap<std::uint64_t, ContextIndex> firsts(all.size());
    std::size_t kept = 0;
    for (const Walker walker : all) {
      const auto [first, is_new] = firsts.try_emplace(keys_[walker.context].whole, walker.context);
      if (is_new) {
        all[kept++] = walker;
        continue;
      }
      repeats.push_back({walker.context, first->second});
      PredictedHint& hint = prediction_.contexts[first->second];
      if (HintOf(walker).winner.Outweighs(hint.winner)) hint.winner = HintOf(walker).winner;
      hint.verdict = std::min(hint.verdict, HintOf(walker).verdict);
    }
    return repeats;
  }

  // Walks the trie of the stacks, leaf first, until each branch has one class.
  void Separate(std::span<Walker> all) {
    const FrameIndex leaf = all.front().site;
    const bool is_new = !prediction_.knows_calls ||
                        question_.names->AllocatorOf(frames_[leaf]).value_or(Allocator::kNew) == Allocator::kNew;
    std::vector<TrieNode> nodes = {{all, 1, is_new ? ObstacleAt(leaf, kNoFrame) : HintOutcome::kNotNew}};
    while (!nodes.empty()) {
      const auto [walkers, depth, obstacle] = nodes.back();
      nodes.pop_back();
      const std::size_t cold = std::ranges::count_if(walkers, &Walker::is_cold);
      if (cold == 0 || cold == walkers.size()) {
        SetVerdicts(walkers, depth, obstacle);
        continue;
      }
      ThrowIfStopped(question_.stop);
      question_.profile.Frames().CheckExpansion(steps_ += walkers.size());
      const FrameIndex callee = walkers.front().site;
      StepUp(walkers);
      if (!std::ranges::is_sorted(walkers, {}, &Walker::site)) std::ranges::sort(walkers, {}, &Walker::site);
      for (auto first = walkers.begin(); first != walkers.end();) {
        const FrameIndex site = first->site;
        const auto last = std::find_if(first, walkers.end(), [&](const Walker& one) { return one.site != site; });
        if (site == kNoFrame) {
          SetVerdicts({first, last}, 0, std::max(obstacle, HintOutcome::kInseparable));
        } else {
          const bool has_cold = std::ranges::any_of(first, last, &Walker::is_cold);
          nodes.push_back({{first, last},
                           static_cast<std::uint16_t>(depth + 1),
                           has_cold ? std::max(obstacle, ObstacleAt(site, callee)) : obstacle});
        }
        first = last;
      }
    }
  }

  void SetVerdicts(std::span<const Walker> walkers, std::uint16_t depth, HintOutcome obstacle) const {
    for (const Walker& walker : walkers) {
      PredictedHint& hint = HintOf(walker);
      hint.depth = depth;
      if (walker.is_cold)
        hint.verdict = std::max(obstacle, walker.needs_clone ? HintOutcome::kClone : HintOutcome::kDirect);
    }
  }

  // What keeps the link from pointing this call at a clone, or else kDirect.
  HintOutcome ObstacleAt(FrameIndex site, FrameIndex callee_site) const {
    const Frame& frame = frames_[site];
    if (frame.line_offset > kMaxMatchedOffset) return HintOutcome::kNoLine;
    if (callee_site == kNoFrame || !prediction_.knows_calls) return HintOutcome::kDirect;
    const FunctionSymbol* const function = question_.names->SymbolOf(question_.profile.Functions().Of(site));
    if (function == nullptr) return HintOutcome::kDirect;
    const Guid callee = frames_[callee_site].guid;
    bool has_call = false;
    bool has_indirect = false;
    for (const CallTarget& call : function->CallsAt({frame.line_offset, frame.column})) {
      if (call.callee == callee || call.kind == CallKind::kForwarding) return HintOutcome::kDirect;
      has_call |= call.kind != CallKind::kInlined;
      has_indirect |= call.kind == CallKind::kIndirect;
    }
    // A direct call of something else has gone through a library, which called back.
    return !has_call || (has_indirect && Promotions().contains(Mix(site, Bits(callee)))) ? HintOutcome::kDirect
                                                                                         : HintOutcome::kIndirect;
  }

  // The callee GUIDs of the profile's call sites, with which the link makes an indirect call direct.
  const KeySet& Promotions() const {
    const auto read = [&] {
      const IndexedReader& reader = question_.profile.reader();
      StackCursor cursor(question_.profile.Frames());
      KeySet pairs;
      for (const RecordRef& record : reader.ListRecords()) {
        ThrowIfStopped(question_.stop);
        reader.ForEachCall(reader.ForEachAlloc(record, [](const AllocEntry&) {}), [&](const CallEntry& call) {
          const std::vector<Guid> callees = reader.ReadCallees(call);
          if (callees.empty()) return;
          const std::span<const FrameIndex> stack = cursor.Read(reader.Locate(call.stack));
          if (stack.empty()) return;
          for (const Guid callee : callees) pairs.insert(Mix(prediction_.sites[stack[0]], Bits(callee)));
        });
      }
      return pairs;
    };
    return promotions_.Get(read, question_.stop);
  }

  // The link's graph has one node for a site however often a stack passes it, so it cannot tell depths of recursion
  // apart.
  void RefuseRecursion(std::span<const Walker> all) const {
    const auto recurses = [&](const Walker& one) {
      return keys_[one.context].whole != keys_[one.context].without_repeats;
    };
    if (std::ranges::none_of(all, recurses) || std::ranges::none_of(all, &Walker::is_cold)) return;
    KeySet warm;
    for (const Walker& walker : all) {
      if (!walker.is_cold) warm.insert(keys_[walker.context].without_repeats);
    }
    for (const Walker& walker : all) {
      if (walker.is_cold && walker.needs_clone && warm.contains(keys_[walker.context].without_repeats)) {
        HintOf(walker).verdict = std::max(HintOf(walker).verdict, HintOutcome::kRecursion);
      }
    }
  }

  const Question& question_;
  HintPrediction& prediction_;
  const std::span<const Frame> frames_;
  const CallTree& tree_;
  const LargeVector<PathKeys> keys_;
  std::vector<bool> is_inline_;  // By frame, and small enough to stay in the cache.
  Lazy<KeySet> promotions_;
  std::atomic<std::uint64_t> steps_ = 0;
};

// A context with a cold observation counts as outweighed until its winner is known to be cold.
PredictedHint WeighObservations(std::span<const Observation> observations, const Classifier& classifier) {
  PredictedHint hint;
  for (const Observation& observation : observations) {
    const ClassifiedSize observed{observation.total_size, classifier.TypeOf(observation)};
    if (observed.Outweighs(hint.winner)) hint.winner = observed;
    if (observed.is_cold()) hint.verdict = HintOutcome::kOutweighed;
  }
  return hint;
}

std::vector<std::string> WarningsAboutCalls(const Names* names, bool knows_calls) {
  if (!knows_calls) {
    return {
        "the refusals not_new and indirect cannot be known without the profiled program's x86-64 code, so what they "
        "would refuse counts as possible" +
        Advice(NextStep::kGiveProgram)};
  }
  if (names->fit().verdict < Verdict::kStale) return {};
  return {fmt::format("the symbols do not fit the profile ({}), so not_new and indirect may be wrong{}",
                      NameOf(names->fit().verdict), Advice(NextStep::kSeeSymbols))};
}

}  // namespace

HintPrediction::HintPrediction(const Question& question)
    : knows_calls(question.names != nullptr &&
                  std::ranges::any_of(question.names->symbols().functions(),
                                      [](const FunctionSymbol& function) { return !function.calls.empty(); })),
      warnings(WarningsAboutCalls(question.names, knows_calls)),
      sites(NumberSites(question.profile.Frames(question.stop).frames())) {
  const ContextTable& table = question.profile.Contexts(question.stop);
  const Classifier classifier(question.profile.schema(), question.thresholds);
  contexts.reserve(table.size());
  std::vector<std::uint32_t> ends(sites.size());  // Of each site's walkers, once they are placed.
  for (ContextIndex context{}; context < table.size(); ++context) {
    PredictedHint& hint = contexts.emplace_back(WeighObservations(table.ObservationsOf(context), classifier));
    if (table.LeafOf(context) != kNoFrame) {
      ++ends[sites[table.LeafOf(context)]];
    } else if (hint.winner.is_cold()) {
      hint.verdict = HintOutcome::kInseparable;
    }
  }
  LargeVector<SitePredictor::Walker> walkers(std::reduce(ends.begin(), ends.end()));
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), 0U);
  SitePredictor predictor(question, *this);
  for (ContextIndex context{}; context < table.size(); ++context) {
    if (table.LeafOf(context) != kNoFrame) walkers[ends[sites[table.LeafOf(context)]]++] = predictor.AtLeafOf(context);
  }

  std::atomic<std::size_t> next_site = 0;  // Sites differ too much in size to be dealt out beforehand.
  const std::size_t threads = PartsFor(table.size());
  RunInParts(threads, threads, [&](std::size_t, std::size_t, std::size_t) {
    for (std::size_t site = next_site++; site < ends.size(); site = next_site++) {
      const std::size_t begin = site == 0 ? 0 : ends[site - 1];
      if (begin < ends[site]) predictor.Predict(std::span(walkers).subspan(begin, ends[site] - begin));
    }
  });
}

}  // namespace memprofd
