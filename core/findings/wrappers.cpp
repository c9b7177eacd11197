#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "core/findings/detectors.h"
#include "core/query/selection.h"

namespace memprofd {
namespace {

constexpr double kNearlyAll = 0.8;
constexpr double kMinWrapperShare = 0.005;
constexpr int kMaxLayers = 4;

// How one function is called, where it is the first visible frame.
struct Usage {
  static constexpr std::size_t kEnoughCallers = 3;

  std::set<FrameIndex> callers;  // No more than enough.
  std::uint64_t least_mean_size = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t most_mean_size = 0;

  void Add(FrameIndex caller, std::uint64_t mean_size) {
    if (callers.size() < kEnoughCallers) callers.insert(caller);
    least_mean_size = std::min(least_mean_size, mean_size);
    most_mean_size = std::max(most_mean_size, mean_size);
  }

  // The callers choose the size. One layer of a wrapper may have a single caller, the next layer, so its name counts.
  bool IsThatOfWrapper(const FunctionSymbol* symbol) const {
    const std::string_view name = symbol != nullptr ? std::string_view(symbol->short_name) : "";
    const bool is_named_so = name.find("alloc") != name.npos || name.find("Alloc") != name.npos;
    const bool has_callers_sizes = most_mean_size / 2 >= least_mean_size;
    return callers.size() == kEnoughCallers ? is_named_so || has_callers_sizes : is_named_so && has_callers_sizes;
  }
};

// The layer that the question shows.
std::vector<Guid> FindVisibleWrappers(const Question& question) {
  const Selection selection(question);
  const FunctionTable& functions = question.profile.Functions();
  const auto self = selection.SelfTotals(functions.size(), [&](FrameIndex frame) { return functions.Of(frame); });
  Totals whole;
  for (const Totals& totals : self) whole += totals;
  const auto takes = [&](const Totals& part, double share) {
    return std::ranges::any_of(std::array{Metric::kTotalSize, Metric::kAllocCount}, [&](Metric metric) {
      return part[metric] > 0 && static_cast<double>(part[metric]) >= share * static_cast<double>(whole[metric]);
    });
  };

  std::vector<bool> is_heavy(functions.size());
  Totals heavy;
  for (FunctionIndex function{}; function < functions.size(); ++function) {
    is_heavy[function] = takes(self[function], kMinWrapperShare);
    if (is_heavy[function]) heavy += self[function];
  }
  if (!takes(heavy, kNearlyAll)) return {};

  std::map<FunctionIndex, Usage> usages;
  const CallTree& tree = selection.Tree();
  for (ContextIndex context{}; context < selection.contexts().size(); ++context) {
    ThrowIfStopped(question.stop);
    const FrameIndex frame = selection.FirstVisibleOf(context);
    if (frame == kNoFrame || !is_heavy[functions.Of(frame)]) continue;
    const Totals totals = selection.TotalsOf(context);
    const TreeSlice& slice = tree.SliceOf(context);
    TreeSlice::Ascent ascent = slice.BelowLeafOf(CallTree::WithinSlice(context));
    selection.Ascend(slice, ascent);
    const FrameIndex caller = selection.Ascend(slice, ascent);
    if (caller == kNoFrame || totals[Metric::kAllocCount] == 0) continue;
    usages[functions.Of(frame)].Add(caller, totals[Metric::kTotalSize] / totals[Metric::kAllocCount]);
  }

  std::vector<Guid> wrappers;
  Totals wrapped;
  for (const auto& [function, usage] : usages) {
    if (!usage.IsThatOfWrapper(question.SymbolOf(function))) continue;
    wrappers.push_back(functions.guids()[function]);
    wrapped += self[function];
  }
  return takes(wrapped, kNearlyAll) ? wrappers : std::vector<Guid>();
}

}  // namespace

std::vector<Guid> FindWrappers(const Question& question) {
  std::vector<Guid> wrappers;
  Question peeled = question;
  for (int layer = 0; layer < kMaxLayers; ++layer) {
    const std::vector<Guid> visible = FindVisibleWrappers(peeled);
    if (visible.empty()) break;
    for (const Guid guid : visible) peeled.filter.hide.emplace_back(Hex(guid));
    wrappers.insert(wrappers.end(), visible.begin(), visible.end());
  }
  return wrappers;
}

}  // namespace memprofd
