#include "server/lsp/wording.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <boost/algorithm/string/replace.hpp>

#include <algorithm>

#include "core/base/text.h"
#include "core/source/source_map.h"
#include "proto-json/answers/units.h"
#include "proto-json/answers/wording.h"

namespace memprofd::lsp {
namespace {

constexpr std::size_t kMaxShownBytes = 600;
constexpr std::size_t kCallersPerContext = 4;
constexpr std::uint64_t kMinShownPercent = 1;

// They come first, as editors cut the end off.
std::string Marks(bool is_edited, bool is_stale) {
  return fmt::format("{}{}", is_edited ? "edited · " : "", is_stale ? "stale binary · " : "");
}

std::string Holds(const std::string& amount, const Figures& whole) {
  return fmt::format("holds {}{}", whole.is_recorded() ? "" : "~", amount);
}

std::string MetricAmount(Metric metric, std::uint64_t value, const Figures& whole) {
  std::string amount = HumanAmount(value, TraitsOf(metric).unit);
  if (metric == Metric::kByteSeconds) return Holds(amount, whole);
  if (metric == Metric::kTotalSize) return amount;
  return fmt::format("{} {}", amount, metric == Metric::kColdSize ? "cold" : LowerCase(TraitsOf(metric).title));
}

std::string Headline(const Figures& figures, const Figures& whole, std::optional<Metric> metric) {
  if (metric && figures[*metric]) {
    return fmt::format("{} · {} of all", MetricAmount(*metric, *figures[*metric], whole),
                       HumanShare(*figures[*metric], whole[*metric].value_or(0)));
  }
  std::string text = FiguresLabel(figures);
  for (const Metric shared : {Metric::kByteSeconds, Metric::kPeakSize}) {
    const std::uint64_t part = figures[shared].value_or(0);
    const std::uint64_t all = whole[shared].value_or(0);
    if (part == 0 || part < all / 100 * kMinShownPercent) continue;
    const std::string share = HumanShare(part, all);
    text += " · " + (shared == Metric::kPeakSize ? share + " of the peak" : Holds(share, whole));
  }
  return text;
}

// Empty where it would only repeat that the context is not cold.
std::string CompilerWords(const ContextReport& context) {
  const bool is_hinted = context.actual == "cold";
  const auto verdict = std::ranges::find(kHintOutcomeNames, context.verdict);
  const std::string_view words =
      verdict != kHintOutcomeNames.end()
          ? WordingOf(static_cast<HintOutcome>(verdict - kHintOutcomeNames.begin())).prediction
          : "";
  if (!words.empty()) {
    if (context.actual.empty()) return fmt::format("the compiler {}", words);
    return fmt::format("the compiler {}; the optimised binary {}", words, is_hinted ? "does" : "does not");
  }
  return is_hinted ? "the optimised binary hints it cold even so" : "";
}

// Three significant digits, without an exponent.
std::string Decimal(double value) {
  int decimals = 0;
  for (double scaled = value; scaled > 0 && scaled < 100 && decimals < 9; scaled *= 10) ++decimals;
  std::string text = fmt::format("{:.{}f}", value, decimals);
  if (decimals != 0) text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string Duration(double seconds) {
  return seconds > 0 && seconds < 1 ? Decimal(seconds * 1000) + " ms" : Decimal(seconds) + " s";
}

std::string Whereabouts(const Figures& self, const Figures& total, Metric metric) {
  if (self.contexts == total.contexts) return "allocated here";
  if (self.contexts == 0) return "allocated in callees";
  const std::optional<std::uint64_t> own = self[metric];
  return (own ? HumanAmount(*own, TraitsOf(metric).unit) : Counted(self.contexts, "context")) +
         " here, the rest in callees";
}

// Each observation is judged by itself, so a mean can pass where some of them do not.
std::string Reasons(const ContextReport& context) {
  const Criterion& lifetime = context.lifetime;
  const Criterion& density = context.density;
  const auto verdict = [](const Criterion& criterion, bool mean_passes, std::string_view good, std::string_view bad) {
    return criterion.blocks ? fmt::format("{}{}", mean_passes ? "at times " : "", bad) : std::string(good);
  };
  const std::string use =
      context.is_uncounted
          ? "accesses unknown: no instrumented code is on its stack"
          : fmt::format("{}: {} accesses/byte/s (cold below {})",
                        verdict(density, density.mean < density.threshold, "rarely used", "used too often"),
                        Decimal(density.mean), Decimal(density.threshold));
  return fmt::format("{}: mean lifetime {} (cold from {}); {}",
                     verdict(lifetime, lifetime.mean >= lifetime.threshold, "long-lived", "too short-lived"),
                     Duration(lifetime.mean), Duration(lifetime.threshold), use);
}

std::string_view TypeWords(std::string_view type) {
  if (type == "cold") return "cold";
  if (type == "hot") return "hot";
  return type == "mixed" ? "partly cold" : "not cold";
}

class HoverWriter {
 public:
  explicit HoverWriter(const HoverStyle& style) : style_(style) {}

  std::string Strong(const std::string& text) const { return style_.is_markdown ? fmt::format("**{}**", text) : text; }

  std::string Name(std::string_view name) const {
    return style_.is_markdown ? CodeSpan(InertText(name)) : InertText(name);
  }

  std::string Context(const ContextReport& context, const FileReport& report, std::size_t line) const {
    const std::string& file = report.file;
    std::string text = fmt::format("- {}", Strong(FiguresLabel(context.figures)));
    if (!context.data_type.empty()) text.append(" of ").append(Name(context.data_type));
    if (const std::uint64_t held = context.figures[Metric::kByteSeconds].value_or(0); held != 0) {
      text.append(", ").append(MetricAmount(Metric::kByteSeconds, held, report.whole));
    }
    if (!context.type.empty()) text += fmt::format(", {}\n  - {}", TypeWords(context.type), Reasons(context));
    if (const std::string words = CompilerWords(context); !words.empty()) text.append("\n  - ").append(words);
    const auto end = context.stack.end();
    auto frame =
        std::ranges::find_if(context.stack, [&](const CallFrame& f) { return f.line == line && f.file == file; });
    if (frame == end) return text;
    if (frame != context.stack.begin()) text.append("\n  - allocated in ").append(Place(context.stack.front()));
    const auto is_own = [&](const CallFrame& f) {
      return !f.is_hidden && !IsSystemFile(f.file, style_.system_prefixes);
    };
    std::size_t shown = 0;
    while (++frame != end) {
      if (!is_own(*frame)) continue;
      if (++shown > kCallersPerContext) return text + fmt::format(", and {} more", std::count_if(frame, end, is_own));
      text.append("\n  - from ").append(Place(*frame));
    }
    return text;
  }

 private:
  std::string Place(const CallFrame& frame) const {
    if (frame.file.empty() || frame.line == 0) return Name(frame.name);
    const std::optional<Link> link = style_.link(frame);
    std::string place =
        Name(fmt::format("{}:{}", Path(frame.file).filename().native(), link ? link->line : frame.line));
    if (link && style_.is_markdown) place = fmt::format("[{}]({}#L{})", place, UriOfPath(link->path), link->line);
    return fmt::format("{} at {}", Name(frame.name), place);
  }

  const HoverStyle& style_;
};

}  // namespace

std::string InertText(std::string_view text) {
  const std::string line = Clipped(ReplaceUnprintable(text.substr(0, 2 * kMaxShownBytes), ' '), kMaxShownBytes);
  return boost::replace_all_copy(line, "](", "] (");  // VS Code finds links even in plain messages.
}

std::string FiguresLabel(const Figures& figures) {
  std::vector<std::string> parts;
  const std::optional<std::uint64_t> bytes = figures[Metric::kTotalSize];
  if (bytes) parts.push_back(HumanBytes(*bytes));
  if (const auto count = figures[Metric::kAllocCount]) parts.push_back(Counted(*count, "alloc"));
  if (const std::uint64_t cold = figures[Metric::kColdSize].value_or(0); bytes && cold != 0) {
    parts.push_back(HumanShare(cold, *bytes) + " cold");
  }
  return parts.empty() ? Counted(figures.contexts, "context") : fmt::format("{}", fmt::join(parts, " · "));
}

std::string HintLabel(const FileReport& report, const PlacedLine& line, std::optional<Metric> metric) {
  return fmt::format("{}{}{}", Marks(line.is_edited, line.is_stale),
                     Headline(line.figures->total, report.whole, metric),
                     line.figures->self.contexts == 0 ? " · in callees" : "");
}

std::string LensTitle(const FileReport& report, const PlacedFunction& function, std::optional<Metric> metric) {
  const FunctionFigures& figures = *function.figures;
  return fmt::format("{}{} · {}", Marks(function.is_edited, figures.is_stale),
                     Headline(figures.total, report.whole, metric),
                     Whereabouts(figures.self, figures.total, metric.value_or(Metric::kTotalSize)));
}

std::string FindingMessage(const LineFinding& finding, const PlacedLine& line) {
  return fmt::format("{}{} {}", Marks(line.is_edited, line.is_stale), InertText(finding.summary),
                     InertText(finding.advice));
}

std::string FunctionDetails(const FunctionFigures& function) {
  return fmt::format("{} in {}, or {} without callees: {}", FiguresLabel(function.total),
                     Counted(function.total.contexts, "context"), FiguresLabel(function.self), function.name);
}

std::string FileNote(const FileReport& report, const Placement& placement) {
  if (report.is_ambiguous) return "memprofd: several profiled files fit this path; tell them apart with --source-map";
  if (!placement.is_file_changed) return "";
  const std::string note = "memprofd: this file has changed since the profiled build";
  return placement.lost_functions == 0
             ? note
             : fmt::format("{}; no hints for {}", note, Counted(placement.lost_functions, "function"));
}

std::string HoverText(const FileReport& report, const PlacedLine& line,
                      const std::optional<std::vector<ContextReport>>& contexts, const HoverStyle& style) {
  const HoverWriter writer(style);
  const LineFigures& row = *line.figures;
  std::string text = fmt::format("{}, {}", writer.Strong(FiguresLabel(row.total)),
                                 Whereabouts(row.self, row.total, Metric::kTotalSize));
  if (line.is_stale) text += "\n\nThe binary is stale: it is not the profiled build, so this may be the wrong line.";
  if (line.is_edited) text += "\n\nThis line or its function was edited after the profiled build.";
  if (const std::uint64_t held = row.total[Metric::kByteSeconds].value_or(0); held != 0) {
    text += fmt::format("\n\nHolds {}{} (size times lifetime), {} of all.",
                        report.whole.is_recorded() ? "" : "an estimated ", HumanAmount(held, Unit::kByteSeconds),
                        HumanShare(held, report.whole[Metric::kByteSeconds].value_or(0)));
  }
  for (const Metric metric : {Metric::kPeakSize, Metric::kLiveSize}) {
    const std::uint64_t size = row.total[metric].value_or(0);
    if (size == 0) continue;
    text += fmt::format("\n\n{}, {} of all.", MetricAmount(metric, size, report.whole),
                        HumanShare(size, report.whole[metric].value_or(0)));
  }
  if (row.contexts_disagree) text += "\n\nWhether this line's memory is cold depends on the caller.";
  if (!contexts) return text + "\n\nIts contexts are not available yet; hover again.";
  const bool has_more = contexts->size() < row.total.contexts;
  text += fmt::format("\n\n{}{} in profile {}:\n", has_more ? fmt::format("The largest {} of ", contexts->size()) : "",
                      Counted(row.total.contexts, "context"), writer.Name(report.profile));
  for (const ContextReport& context : *contexts) {
    text.append("\n").append(writer.Context(context, report, row.line));
  }
  return text;
}

}  // namespace memprofd::lsp
