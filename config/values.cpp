#include "config/values.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>

#include "core/base/error.h"
#include "core/base/text.h"

namespace memprofd::config {
namespace {

struct Suffix {
  std::string_view name;
  double factor;
};

constexpr std::array<Suffix, 18> kSizeUnits{{{"", 1},
                                             {"b", 1},
                                             {"k", 0x1p10},
                                             {"ki", 0x1p10},
                                             {"kib", 0x1p10},
                                             {"kb", 1e3},
                                             {"m", 0x1p20},
                                             {"mi", 0x1p20},
                                             {"mib", 0x1p20},
                                             {"mb", 1e6},
                                             {"g", 0x1p30},
                                             {"gi", 0x1p30},
                                             {"gib", 0x1p30},
                                             {"gb", 1e9},
                                             {"t", 0x1p40},
                                             {"ti", 0x1p40},
                                             {"tib", 0x1p40},
                                             {"tb", 1e12}}};
constexpr std::array<Suffix, 6> kMillisecondUnits{
    {{"", 1e3}, {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}}};
constexpr std::array<Suffix, 1> kNoUnit{{{"", 1}}};

// In lower case, without white space around it.
std::string Folded(std::string_view text) { return LowerCase(Trimmed(text)); }

std::optional<double> Quantity(std::string_view text, std::span<const Suffix> units) {
  const std::string folded = Folded(text);
  double number = 0;
  const auto [rest, error] = std::from_chars(folded.data(), folded.data() + folded.size(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  const std::string name = Folded(rest);
  const auto unit = std::ranges::find(units, name, &Suffix::name);
  if (unit == units.end()) return std::nullopt;
  return number * unit->factor;
}

[[noreturn]] void Refuse(std::string_view text, std::string_view accepted) {
  Fail(ErrorCode::kBadRequest, "'{}' is not {}", text, accepted);
}

}  // namespace

std::uint64_t ParseSize(std::string_view text) {
  const auto bytes = Quantity(text, kSizeUnits);
  if (!bytes || *bytes > 0x1p60) Refuse(text, "a size such as 256MiB, 1g or 0");
  return static_cast<std::uint64_t>(std::llround(*bytes));
}

std::uint64_t ParseAmount(std::string_view text, Unit unit) {
  std::string_view rest = Trimmed(text);
  for (const std::string_view seconds : {"·s", "*s"}) {
    if (unit == Unit::kByteSeconds && rest.ends_with(seconds)) rest.remove_suffix(seconds.size());
  }
  // A double would round the largest counters.
  if (const std::optional<std::uint64_t> exact = ParseWhole<std::uint64_t>(rest)) return *exact;
  // "1.500" may mean one and a half, or fifteen hundred.
  static const RE2 grouped(R"(\d+\.\d{3})");
  const std::optional<double> plain = Quantity(rest, kNoUnit);
  const bool is_whole = plain && *plain == std::floor(*plain) && !RE2::FullMatch(std::string(rest), grouped);
  const auto amount = is_whole ? plain : !plain && unit != Unit::kCount ? Quantity(rest, kSizeUnits) : std::nullopt;
  if (!amount || *amount > 0x1p60) {
    Refuse(text, unit == Unit::kCount ? "a whole number such as 800000" : R"(a size such as "64MiB", "1.5g" or 0)");
  }
  return static_cast<std::uint64_t>(std::llround(*amount));
}

std::chrono::milliseconds ParseDuration(std::string_view text) {
  const auto milliseconds = Quantity(text, kMillisecondUnits);
  if (!milliseconds || *milliseconds < 1 || *milliseconds > 24 * 3600e3) {
    Refuse(text, "a time from 1ms to 24h, such as 250ms or 30s");
  }
  return std::chrono::milliseconds(std::llround(*milliseconds));
}

double ParseSeconds(std::string_view text) {
  if (const auto seconds = Quantity(text, kNoUnit)) return *seconds;  // Milliseconds and back would round it.
  const auto milliseconds = Quantity(text, kMillisecondUnits);
  if (!milliseconds) Refuse(text, "a time such as 200, 1.5s or 250ms");
  return *milliseconds / 1000;
}

std::uint32_t ParseCount(std::string_view text, std::uint32_t min, std::uint32_t max) {
  const auto count = Quantity(text, kNoUnit);
  if (!count || *count != std::floor(*count) || *count < min || *count > max) {
    Refuse(text, fmt::format("a whole number from {} to {}", min, max));
  }
  return static_cast<std::uint32_t>(*count);
}

double ParseNumber(std::string_view text) {
  const auto number = Quantity(text, kNoUnit);
  if (!number) Refuse(text, "a number of 0 or more, such as 0.05");
  return *number;
}

bool ParseSwitch(std::string_view text) {
  constexpr std::array<std::string_view, 8> kWords{"true", "false", "yes", "no", "on", "off", "1", "0"};
  return ParseChoice(text, kWords) % 2 == 0;
}

std::size_t ParseChoice(std::string_view text, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, Folded(text));
  if (found == choices.end()) Refuse(text, fmt::format("one of {}", fmt::join(choices, ", ")));
  return static_cast<std::size_t>(found - choices.begin());
}

Metric ParseMetric(std::string_view text) {
  std::string name = Folded(text);
  std::ranges::replace(name, '-', '_');
  return ParseMetricName(name);
}

Assignment SplitAssignment(const std::string& argument, const std::filesystem::path& directory) {
  const std::size_t equals = argument.find('=');
  std::error_code ignored;
  if (equals == std::string::npos || equals == 0 || exists(directory / argument, ignored)) return {"", argument};
  return {WithStrayBytesEscaped(argument.substr(0, equals)), argument.substr(equals + 1)};
}

}  // namespace memprofd::config
