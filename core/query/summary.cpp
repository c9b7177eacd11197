#include "core/query/summary.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cmath>
#include <functional>
#include <ranges>
#include <tuple>

#include "core/query/selection.h"

namespace memprofd {
namespace {

// The first cell that starts above 0 starts here: 1 ms, and a fiftieth of LLVM's density threshold.
constexpr double kGridStart = 1e-3;

Bucket BucketOf(const Selection& selection, const Observation& observation) {
  const bool is_cold = selection.classifier().TypeOf(observation) == AllocType::kCold;
  return {1, observation.alloc_count, observation.total_size, is_cold ? observation.total_size : 0};
}

template <typename Bounds, typename IsBelow>
std::size_t BucketIndex(const Bounds& bounds, IsBelow is_below) {
  return bounds.size() - std::ranges::count_if(bounds, is_below);
}

bool SpansSizeClasses(const IndexedReader& reader, std::uint64_t info_offset) {
  const auto class_of = [&](Field field) {
    return std::ranges::upper_bound(kSizeBounds, reader.ReadField(info_offset, field));
  };
  return class_of(Field::kMinSize) != class_of(Field::kMaxSize);
}

struct PartialSummary {
  struct Own {
    std::uint64_t total_size;
    bool has_contexts;
  };

  Summary summary;
  LargeVector<Own> by_function;  // The last is for contexts without frames.
};

// `owners` gets the function of each context's first visible frame.
void SummarizeRange(const Selection& selection, std::span<std::uint32_t> owners, PartialSummary& part,
                    ContextIndex begin, std::size_t end) {
  const FunctionTable& functions = selection.question().profile.Functions();
  const IndexedReader& reader = selection.question().profile.reader();
  const bool has_size_range = HasSizeRange(reader.schema());
  Summary& summary = part.summary;
  // A loop of its own overlaps these cache misses.
  for (ContextIndex context = begin; context < end; ++context) {
    const FrameIndex frame = selection.FirstVisibleOf(context);
    owners[context] = frame != kNoFrame ? std::size_t{functions.Of(frame)} : functions.size();
  }
  for (ContextIndex context = begin; context < end; ++context) {
    constexpr std::size_t kLookAhead = 8;
    PrefetchLine(&part.by_function[owners[std::min(context + kLookAhead, end - 1)]]);
    if (!selection.IsKept(context)) continue;
    selection.contexts().AddTo(summary.totals, context, selection.classifier());
    PartialSummary::Own& own = part.by_function[owners[context]];
    own.has_contexts = true;
    const std::span<const Observation> observations = selection.contexts().ObservationsOf(context);
    for (std::size_t i = 0; i < observations.size(); ++i) {
      const Observation& observation = observations[i];
      const Bucket bucket = BucketOf(selection, observation);
      own.total_size = SaturatingAdd(own.total_size, bucket.total_size);
      const auto lives_less = [&](float bound) { return observation.temperature.lifetime_ms < bound; };
      const auto is_smaller = [&](std::uint64_t bound) { return bucket.total_size < bound * bucket.alloc_count; };
      summary.by_lifetime[BucketIndex(kLifetimeBoundsMs, lives_less)] += bucket;
      const std::size_t size_class = BucketIndex(kSizeBounds, is_smaller);
      summary.by_size[size_class] += bucket;
      if (has_size_range && bucket.alloc_count > 1 &&
          SpansSizeClasses(reader, selection.contexts().InfoOffsetsOf(context)[i])) {
        summary.spanning_by_size[size_class] += bucket;
      }
    }
  }
}

// Ranks by bytes, and then adds up every metric for the largest only. Keeping every metric for every function would
// outgrow the processor's cache.
std::vector<PlaceRow> TopFunctions(const Selection& selection, std::span<const std::uint32_t> owners,
                                   std::span<const PartialSummary> parts) {
  const std::span<const Guid> guids = selection.question().profile.Functions().guids();
  std::vector<std::tuple<std::uint64_t, Guid, FunctionIndex>> met;
  for (FunctionIndex function{}; function < guids.size(); ++function) {
    PartialSummary::Own own{};
    for (const PartialSummary& part : parts) {
      own.total_size = SaturatingAdd(own.total_size, part.by_function[function].total_size);
      own.has_contexts |= part.by_function[function].has_contexts;
    }
    if (own.has_contexts) met.emplace_back(~own.total_size, guids[function], function);
  }
  constexpr std::uint8_t kNoRow = Summary::kTopFunctions;
  std::vector<std::uint8_t> row_of(guids.size() + 1, kNoRow);
  std::vector<PlaceRow> rows;
  for (const auto largest = SortedPage(std::move(met), {.limit = Summary::kTopFunctions}, std::less());
       const auto& [order, guid, function] : largest.rows) {
    row_of[function] = static_cast<std::uint8_t>(rows.size());
    rows.push_back({{guid}});
  }
  const auto add = [&](std::vector<Totals>& sums, ContextIndex begin, std::size_t end) {
    for (ContextIndex context = begin; context < end; ++context) {
      if (const std::uint8_t row = row_of[owners[context]]; row != kNoRow) selection.AddTo(sums[row], context);
    }
  };
  for (const std::vector<Totals>& sums : selection.Tally([&] { return std::vector<Totals>(rows.size()); }, add)) {
    for (std::size_t row = 0; row < rows.size(); ++row) rows[row].totals.self += sums[row];
  }
  return rows;
}

int CellOf(double value) {
  // The margin keeps a value that is exactly on an edge, but for rounding, in the cell that starts there.
  constexpr double kMargin = 1e-6;
  if (value <= 0) return -1;
  const double steps = std::log10(value / kGridStart) * DistributionCell::kCellsPerDecade;
  return std::max(-1, static_cast<int>(std::floor(steps + kMargin)));
}

// `CellOf(mean / divisor) + 1` without a logarithm. The floats that agree in their first 12 bits span at most one edge.
class GridAxis {
 public:
  static constexpr std::size_t kCells = 84;  // No mean of 64-bit totals reaches the last.

  explicit GridAxis(double divisor) {
    const auto cell_of = [&](std::uint32_t bits) {
      return std::min<std::uint32_t>(CellOf(std::bit_cast<float>(bits) / divisor) + 1, kCells - 1);
    };
    for (std::uint32_t span = 0; span < kFiniteSpans; ++span) {
      const std::uint32_t low = span << kSpanShift;
      const std::uint32_t high = low + (1 << kSpanShift) - 1;
      spans_[span] = {cell_of(low), UINT32_MAX};
      if (cell_of(high) == spans_[span].cell) continue;
      const auto is_before_edge = [&](std::uint32_t bits) { return cell_of(bits) == spans_[span].cell; };
      spans_[span].edge_bits = *std::ranges::partition_point(std::views::iota(low, high + 1), is_before_edge);
    }
  }

  std::size_t operator()(float mean) const {
    const auto bits = std::bit_cast<std::uint32_t>(mean);
    assert(bits >> kSpanShift < kFiniteSpans);
    const Span& span = spans_[bits >> kSpanShift];
    return span.cell + (bits >= span.edge_bits ? 1 : 0);
  }

 private:
  static constexpr int kSpanShift = 20;
  static constexpr std::uint32_t kFiniteSpans = 0x7f8;

  struct Span {
    std::uint32_t cell;
    std::uint32_t edge_bits;
  };

  std::array<Span, kFiniteSpans> spans_{};
};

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
  const Selection selection(question);
  const std::span<const Guid> guids = question.profile.Functions().guids();
  LargeVector<std::uint32_t> owners(selection.contexts().size());
  const std::vector<PartialSummary> parts =
      selection.Tally([&] { return PartialSummary{{}, LargeVector<PartialSummary::Own>(guids.size() + 1)}; },
                      std::bind_front(SummarizeRange, std::cref(selection), std::span(owners)));

  Summary summary;
  for (const PartialSummary& part : parts) {
    summary.totals += part.summary.totals;
    for (std::size_t i = 0; i < summary.by_lifetime.size(); ++i) summary.by_lifetime[i] += part.summary.by_lifetime[i];
    for (std::size_t i = 0; i < summary.by_size.size(); ++i) {
      summary.by_size[i] += part.summary.by_size[i];
      summary.spanning_by_size[i] += part.summary.spanning_by_size[i];
    }
  }
  summary.top_functions = TopFunctions(selection, owners, parts);
  return summary;
}

std::optional<std::uint64_t> MeanLiveSize(const Profile& profile, const Totals& totals) {
  const double seconds = profile.Contexts().duration_ms().value_or(0) / 1000.0;
  if (seconds == 0 || !profile.metrics().Has(Metric::kByteSeconds)) return std::nullopt;
  const double mean = static_cast<double>(totals[Metric::kByteSeconds]) / seconds;
  return mean < 0x1p64 ? static_cast<std::uint64_t>(mean) : UINT64_MAX;
}

std::vector<DistributionCell> Distribute(const Question& question, Metric metric, bool by_context) {
  constexpr std::size_t kCells = GridAxis::kCells;
  static const GridAxis lifetime_cell(1000);
  static const GridAxis density_cell(1);
  const Selection selection(question);
  const auto add = [&](std::vector<DistributionCell>& grid, ContextIndex begin, std::size_t end) {
    for (ContextIndex context = begin; context < end; ++context) {
      if (!selection.IsKept(context)) continue;
      const HeapCounters* next_counters = selection.contexts().CountersOf(context);
      const std::span<const Observation> observations = selection.contexts().ObservationsOf(context);
      const auto means = by_context && observations.size() > 1 ? MeansOf(observations) : std::nullopt;
      for (const Observation& observation : observations) {
        const HeapCounters* const counters = next_counters != nullptr ? next_counters++ : nullptr;
        const Temperature mean = means ? means->temperature : observation.temperature;
        if (observation.alloc_count == 0 || std::isnan(mean.access_density)) continue;
        DistributionCell& cell = grid[lifetime_cell(mean.lifetime_ms) * kCells + density_cell(mean.access_density)];
        cell.sums += BucketOf(selection, observation);
        const AllocType type = selection.classifier().TypeOf(observation);
        cell.value =
            SaturatingAdd(cell.value, TraitsOf(metric).measure({observation, counters, type, question.thresholds}));
      }
    }
  };
  const auto grids = selection.Tally([] { return std::vector<DistributionCell>(kCells * kCells); }, add);

  std::vector<DistributionCell> cells;
  for (std::size_t cell = 0; cell < kCells * kCells; ++cell) {
    Bucket sums;
    std::uint64_t value = 0;
    for (const std::vector<DistributionCell>& grid : grids) {
      sums += grid[cell].sums;
      value = SaturatingAdd(value, grid[cell].value);
    }
    if (sums.observations == 0) continue;
    cells.push_back(
        {EdgesOf(static_cast<int>(cell / kCells) - 1), EdgesOf(static_cast<int>(cell % kCells) - 1), sums, value});
  }
  return cells;
}

}  // namespace memprofd
