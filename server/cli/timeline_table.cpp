#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "proto-json/answers/answers.h"
#include "proto-json/answers/units.h"
#include "server/api/results.h"
#include "server/cli/table.h"
#include "server/cli/tables.h"

namespace memprofd {
namespace {

constexpr std::size_t kChartWidth = 64;
constexpr std::size_t kChartHeight = 8;
constexpr std::size_t kCourseWidth = 32;

// Bars from 0 to the largest size, in lines from the top down. A bar is the largest of its intervals, so that the peak
// always shows. There is at least one size.
std::vector<std::string> BarLines(std::span<const std::uint64_t> sizes, std::size_t width, std::size_t height) {
  constexpr std::array<std::string_view, 9> kEighths = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const __uint128_t top = std::max<std::uint64_t>(1, std::ranges::max(sizes));
  std::vector<std::string> lines(height);
  for (std::size_t bar = 0; bar < width; ++bar) {
    const std::size_t first = bar * sizes.size() / width;
    const std::size_t count = std::max<std::size_t>(1, (bar + 1) * sizes.size() / width - first);
    const __uint128_t size = std::ranges::max(sizes.subspan(first, count));
    auto eighths = static_cast<std::size_t>((size * height * 8 + top - 1) / top);
    for (std::size_t row = lines.size(); row-- > 0;) {
      const std::size_t filled = std::min<std::size_t>(eighths, 8);
      lines[row] += kEighths[filled];
      eighths -= filled;
    }
  }
  return lines;
}

std::string HeapChart(const Timeline& timeline, std::size_t height) {
  if (timeline.live_sizes.empty()) return {};
  std::vector<TableRow> rows;
  for (const std::string& line : BarLines(timeline.live_sizes, kChartWidth, height)) {
    rows.push_back({rows.empty() ? HumanBytes(std::ranges::max(timeline.live_sizes)) : "", "│" + line});
  }
  const std::string end = fmt::format("{:.3f} s", static_cast<double>(timeline.run.duration_ns) / 1e9);
  rows.push_back({"", fmt::format("0{:>{}}", end, kChartWidth)});
  std::string text = Aligned(rows);
  text += fmt::format("The heap peaked at {} after {:.3f} s.", HumanBytes(timeline.run.peak_size),
                      static_cast<double>(timeline.run.peak_time_ns) / 1e9);
  if (timeline.IsResidentFarAboveHeap()) return text + '\n' + ResidentSizeNote(timeline) + '\n';
  if (timeline.run.peak_rss == 0) return text + '\n';
  return text + fmt::format(" The resident size reached {}.\n", HumanBytes(timeline.run.peak_rss));
}

}  // namespace

std::string SmallTimeline(Call& call) {
  if (!call.Open().profile().metrics().is_recorded()) return {};
  return HeapChart(AskTimeline(call).timeline, 3);
}

std::string TimelineTable(Call& call, const TableOptions& /*options*/) {
  const TimelineResult result = AskTimeline(call);
  const Timeline& timeline = result.timeline;
  if (timeline.live_sizes.empty()) return "The recording has no timeline.\n";
  std::string text = HeapChart(timeline, kChartHeight);
  if (call.filter().selects()) {
    text += fmt::format("The chart shows only what passes the filters{}.\n",
                        timeline.is_lower_bound ? ", and is a lower bound except at the peak" : "");
  }
  if (!result.by) return text;

  std::vector<TableRow> rows = {{"largest", "at peak", "course", std::string(NameOf(*result.by))}};
  const auto add_row = [&](std::span<const std::uint64_t> sizes, std::string place) {
    rows.push_back({HumanBytes(std::ranges::max(sizes)), HumanBytes(sizes[timeline.peak_interval]),
                    BarLines(sizes, kCourseWidth, 1)[0], std::move(place)});
  };
  for (const TimelineRow& row : timeline.page.rows) {
    add_row(row.values, PlaceCell(row.place, *result.by, result.envelope.SymbolOf(row.place.guid)));
    if (row.is_lower_bound) rows.back()[0].insert(0, "≥ ");
  }
  if (std::ranges::max(timeline.rest) > 0) add_row(timeline.rest, "(the rest)");
  return rows.size() > 1 ? text + '\n' + Aligned(rows) : text;
}

}  // namespace memprofd
