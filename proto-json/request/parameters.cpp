#include "proto-json/request/parameters.h"

#include <algorithm>
#include <cctype>

#include "core/base/text.h"

namespace memprofd {
namespace {

// Gives nullopt if the text is a name.
std::optional<std::uint64_t> ParseHash(std::string_view text, std::string_view what) {
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  const auto is_hex_digit = [](unsigned char c) { return std::isxdigit(c) != 0; };
  const bool is_bare_hex =
      text.size() == 16 && std::ranges::all_of(text, is_hex_digit) && !std::ranges::all_of(text, is_digit);
  if (!is_bare_hex && !text.empty() && !is_digit(text[0]) && text[0] != '-') return std::nullopt;

  const bool has_prefix = text.starts_with("0x") || text.starts_with("0X");
  std::optional<std::uint64_t> bits =
      ParseWhole<std::uint64_t>(text.substr(has_prefix ? 2 : 0), has_prefix || is_bare_hex ? 16 : 10);
  if (text.starts_with('-')) bits = ParseWhole<std::int64_t>(text);
  if (!bits) {
    Fail(ErrorCode::kBadRequest, "'{}' is not {}; write a 64-bit number in decimal, or in hex after 0x", text, what);
  }
  return bits;
}

// One to a line. Joined with `|`, they would no longer be found as plain text. A focus in double quotes selects
// what `search` does.
std::vector<FunctionPattern> ParsePatterns(const Target& target, std::string_view parameter, std::size_t max) {
  std::string text(target.Text(parameter).value_or(""));
  std::ranges::replace(text, '\r', '\n');  // As forms and Windows end lines.
  const std::vector<std::string_view> lines = SplitWords(text, '\n');
  if (lines.size() > max) {
    Fail(ErrorCode::kBadRequest, "{} has {} expressions; give at most {}", parameter, lines.size(), max);
  }
  return WithSubject(parameter, [&] {
    std::vector<FunctionPattern> patterns;
    patterns.reserve(lines.size());
    for (const std::string_view line : lines) {
      const bool is_search = parameter == "focus" && line.size() > 2 && line.starts_with('"') && line.ends_with('"');
      patterns.push_back(is_search ? FunctionPattern::InLabels(line.substr(1, line.size() - 2))
                                   : FunctionPattern(line));
    }
    return patterns;
  });
}

FunctionPattern ParsePattern(const Target& target, std::string_view parameter) {
  const std::vector<FunctionPattern> patterns = ParsePatterns(target, parameter, 1);
  return patterns.empty() ? FunctionPattern() : patterns.front();
}

// `search` is one more focus.
std::vector<FunctionPattern> ParseFoci(const Target& target) {
  std::vector<FunctionPattern> foci = ParsePatterns(target, "focus", Filter::kMaxFoci - 1);
  const std::string_view search = target.Text("search").value_or("");
  if (!search.empty()) foci.push_back(WithSubject("search", [&] { return FunctionPattern::InLabels(search); }));
  return foci;
}

MeanBounds ParseBounds(const Target& target, const std::string& mean) {
  const MeanBounds bounds{target.Number("min_" + mean), target.Number("max_" + mean)};
  if (bounds.max && bounds.min > bounds.max) {
    Fail(ErrorCode::kBadRequest, "min_{0} is above max_{0}, so nothing can pass; swap them", mean);
  }
  return bounds;
}

template <typename T, typename... More>
std::optional<T> ParseNamed(const Target& target, std::string_view parameter, T first, More... more) {
  return target.Choice<T>(parameter, {{NameOf(first), first}, {NameOf(more), more}...});
}

}  // namespace

std::string_view NameOf(GroupBy by) {
  return std::array<std::string_view, 4>{"function", "line", "file", "type"}[static_cast<std::size_t>(by)];
}

std::string_view NameOf(Scope scope) { return scope == Scope::kSelf ? "self" : "total"; }

FunctionRef ParseFunction(std::string_view text) {
  text = Trimmed(text);
  if (const std::optional<std::uint64_t> bits = ParseHash(text, "a GUID")) return {Guid{*bits}};
  return {GuidOf(text), std::string(text)};
}

ContextId ParseContextId(std::string_view text) {
  const std::optional<std::uint64_t> bits = ParseHash(Trimmed(text), "a context id");
  if (!bits) Fail(ErrorCode::kBadRequest, "'{}' is not a context id; write it in decimal, or in hex after 0x", text);
  return ContextId{*bits};
}

PageRange ParsePageRange(const Target& target, std::uint64_t default_limit) {
  return {target.Integer("offset", 0, INT64_MAX).value_or(0),
          target.Integer("limit", 1, kMaxPageLimit).value_or(default_limit)};
}

Thresholds ParseThresholds(const Target& target, Thresholds defaults) {
  Thresholds thresholds{target.Number("cold_density").value_or(defaults.cold_density),
                        target.Number("cold_lifetime").value_or(defaults.cold_lifetime_s), defaults.hot_density,
                        target.Number("temporary_lifetime").value_or(defaults.temporary_lifetime_s)};
  if (const auto hot = target.Text("hot_density")) {
    thresholds.hot_density = hot == "off" ? std::nullopt : target.Number("hot_density");
  }
  return thresholds;
}

Filter ParseFilter(const Target& target, std::span<const FunctionPattern> configured_hide) {
  Filter filter{
      .type = ParseNamed(target, "type", AllocType::kCold, AllocType::kNotCold, AllocType::kHot, AllocType::kMixed),
      .focus = ParseFoci(target),
      .ignore = ParsePattern(target, "ignore"),
      .data_type = ParsePattern(target, "data_type"),
      .show_system = target.Choice<bool>("system", {{"hide", false}, {"show", true}}).value_or(false),
      .lifetime_s = ParseBounds(target, "lifetime"),
      .size = ParseBounds(target, "size"),
      .density = ParseBounds(target, "density")};
  if (!filter.show_system) filter.hide.assign(configured_hide.begin(), configured_hide.end());
  constexpr std::size_t kMaxHidden = 16;
  for (FunctionPattern& own : ParsePatterns(target, "hide", kMaxHidden)) filter.hide.push_back(std::move(own));
  return filter;
}

std::optional<Scope> ParseScope(const Target& target) {
  return ParseNamed(target, "scope", Scope::kSelf, Scope::kTotal);
}

std::optional<Metric> ParseMetric(const Target& target, std::string_view parameter) {
  if (!target.Text(parameter)) return std::nullopt;
  return WithSubject(parameter, [&] { return ParseMetricName(*target.Text(parameter)); });
}

Ranking ParseRanking(const Target& target) {
  return {ParseNamed(target, "by", GroupBy::kFunction, GroupBy::kLine, GroupBy::kFile, GroupBy::kType)
              .value_or(GroupBy::kFunction),
          ParseScope(target).value_or(Scope::kSelf), ParseMetric(target, "sort").value_or(Metric::kTotalSize)};
}

FlameOptions ParseFlameOptions(const Target& target) {
  FlameOptions options;
  options.metric = ParseMetric(target, "metric").value_or(options.metric);
  options.max_nodes = target.Integer("max_nodes", 1, FlameOptions::kMaxNodes).value_or(options.max_nodes);
  options.invert = target.Flag("invert");
  return options;
}

bool ParseFrameTable(const Target& target) {
  return target.Choice<bool>("frames", {{"inline", false}, {"table", true}}).value_or(false);
}

}  // namespace memprofd
