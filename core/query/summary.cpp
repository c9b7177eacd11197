#include "core/query/summary.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/parallel.h"

namespace memprofd {
namespace {

// The first cell that starts above 0 starts here: 1 ms, and a fiftieth of LLVM's density threshold.
constexpr double kGridStart = 1e-3;

Bucket BucketOf(const ContextView& view, const Observation& observation) {
  const bool is_cold = view.TypeOf(observation) == AllocType::kCold;
  return {1, observation.alloc_count(), observation.total_size(), is_cold ? observation.total_size() : 0};
}

template <typename Bounds, typename IsBelow>
std::size_t BucketIndex(const Bounds& bounds, IsBelow is_below) {
  return bounds.size() - std::ranges::count_if(bounds, is_below);
}

struct PartialSummary {
  Summary summary;
  LargeVector<Totals> self_by_function;
};

PartialSummary SummarizeRange(const Question& question, std::size_t begin, std::size_t end) {
  ContextView view(question);
  PartialSummary part{{}, LargeVector<Totals>(view.functions().size())};
  Summary& summary = part.summary;
  view.ForEach(ContextView::Range(begin, end), Depth::kLeaf, [&](const SeenContext& context) {
    summary.totals += context.totals;
    if (!context.stack.empty()) part.self_by_function[view.functions().Of(context.stack[0])] += context.totals;
    for (const Observation& observation : view.contexts().ObservationsOf(context.index)) {
      const Bucket bucket = BucketOf(view, observation);
      const auto lives_less = [&](float bound) { return observation.temperature.lifetime_ms < bound; };
      const auto is_smaller = [&](std::uint64_t bound) { return bucket.total_size < bound * bucket.alloc_count; };
      summary.by_lifetime[BucketIndex(kLifetimeBoundsMs, lives_less)] += bucket;
      summary.by_size[BucketIndex(kSizeBounds, is_smaller)] += bucket;
    }
  });
  return part;
}

int CellOf(double value) {
  // The margin keeps a value that is exactly on an edge, but for rounding, in the cell that starts there.
  constexpr double kMargin = 1e-6;
  if (value <= 0) return -1;
  const double steps = std::log10(value / kGridStart) * DistributionCell::kCellsPerDecade;
  return std::max(-1, static_cast<int>(std::floor(steps + kMargin)));
}

std::array<double, 2> EdgesOf(int cell) {
  const auto edge = [](double step) { return kGridStart * std::pow(10, step / DistributionCell::kCellsPerDecade); };
  return {cell < 0 ? 0 : edge(cell), edge(cell + 1)};
}

}  // namespace

Bucket& Bucket::operator+=(const Bucket& other) {
  observations += other.observations;
  alloc_count = SaturatingAdd(alloc_count, other.alloc_count);
  total_size = SaturatingAdd(total_size, other.total_size);
  cold_size = SaturatingAdd(cold_size, other.cold_size);
  return *this;
}

Summary Summarize(const Question& question) {
  const std::size_t count = question.profile.Contexts(question.stop).size();
  std::vector<PartialSummary> parts(PartsFor(count));
  RunInParts(count, parts.size(), [&](std::size_t part, std::size_t begin, std::size_t end) {
    parts[part] = SummarizeRange(question, begin, end);
  });

  Summary summary;
  for (const PartialSummary& part : parts) {
    summary.totals += part.summary.totals;
    for (std::size_t i = 0; i < summary.by_lifetime.size(); ++i) summary.by_lifetime[i] += part.summary.by_lifetime[i];
    for (std::size_t i = 0; i < summary.by_size.size(); ++i) summary.by_size[i] += part.summary.by_size[i];
  }
  const std::span<const Guid> guids = question.profile.Functions().guids();
  std::vector<PlaceRow> rows;
  for (FunctionIndex function{}; function < guids.size(); ++function) {
    Totals self;
    for (const PartialSummary& part : parts) self += part.self_by_function[function];
    if (self.contexts > 0) rows.push_back({{guids[function]}, {self}});
  }
  summary.top_functions =
      LargestRows(std::move(rows), Scope::kSelf, Metric::kTotalSize, {.limit = Summary::kTopFunctions}).rows;
  return summary;
}

std::vector<DistributionCell> Distribute(const Question& question) {
  ContextView view(question);
  std::map<std::pair<int, int>, Bucket> grid;
  view.ForEach(view.all(), Depth::kLeaf, [&](const SeenContext& context) {
    for (const Observation& observation : view.contexts().ObservationsOf(context.index)) {
      if (observation.alloc_count() == 0) continue;
      const Temperature mean = observation.temperature;
      grid[{CellOf(mean.lifetime_ms / 1000.0), CellOf(mean.access_density)}] += BucketOf(view, observation);
    }
  });
  std::vector<DistributionCell> cells;
  cells.reserve(grid.size());
  for (const auto& [cell, sums] : grid) cells.push_back({EdgesOf(cell.first), EdgesOf(cell.second), sums});
  return cells;
}

}  // namespace memprofd
