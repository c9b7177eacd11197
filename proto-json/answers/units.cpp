#include "proto-json/answers/units.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>

namespace memprofd {

std::string HumanBytes(std::uint64_t bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1023.95; ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::string HumanCount(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", HumanCount(count / 1000), count % 1000);
}

std::string HumanAmount(std::uint64_t value, Unit unit) {
  return unit == Unit::kCount ? HumanCount(value) : HumanBytes(value) + (unit == Unit::kByteSeconds ? "·s" : "");
}

std::string Counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", HumanCount(count), noun, count == 1 ? "" : "s");
}

std::string HumanShare(std::uint64_t part, std::uint64_t whole) {
  if (part == 0 || whole == 0) return "0%";
  if (part >= whole) return "100%";
  const double percent = 100.0 * static_cast<double>(part) / static_cast<double>(whole);
  return percent <= 0.5 ? "<1%" : fmt::format("{:.0f}%", std::min(percent, 99.0));
}

std::string Clipped(std::string text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return text;
  const auto continues_character = [](unsigned char byte) { return (byte & 0xC0) == 0x80; };
  while (max_bytes > 0 && continues_character(text[max_bytes])) --max_bytes;
  return text.substr(0, max_bytes) + "…";
}

std::string CodeSpan(std::string_view text) {
  std::string fence = "`";  // Longer than any run of backticks in the text.
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 || text.empty() ? " " : "", text);
}

std::string IsoTime(std::int64_t unix_time_ns) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(static_cast<std::time_t>(unix_time_ns / 1'000'000'000)));
}

std::string IsoTimeWithMilliseconds(std::chrono::system_clock::time_point time) {
  const auto ms = time.time_since_epoch() / std::chrono::milliseconds(1);
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(ms / 1000), ms % 1000);
}

}  // namespace memprofd
