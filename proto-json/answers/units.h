#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/model/metric.h"
#include "core/symbols/symbol_table.h"

// Figures and names as people read them.
namespace memprofd {

// "812 B", "12.4 MiB".
std::string HumanBytes(std::uint64_t bytes);
// "3,100".
std::string HumanCount(std::uint64_t count);
// "12.4 MiB·s" for byte-seconds.
std::string HumanAmount(std::uint64_t value, Unit unit);
// "1 context", "3,100 contexts".
std::string Counted(std::uint64_t count, std::string_view noun);
// "80%". It is "0%" or "100%" only when that is exact.
std::string HumanShare(std::uint64_t part, std::uint64_t whole);
// At most so many bytes of the text, cut between characters, and then "…".
std::string Clipped(std::string text, std::size_t max_bytes);
// A Markdown code span, in which nothing is markup, a link or a mention. The text has no line break.
std::string CodeSpan(std::string_view text);
// "2026-12-01T03:00:00Z".
std::string IsoTime(std::int64_t unix_time_ns);
// "2026-12-01T03:00:00.250Z".
std::string IsoTimeWithMilliseconds(std::chrono::system_clock::time_point time);

// What graphs call a function: its short name, or its GUID while it is unresolved.
inline std::string LabelOf(Guid guid, const FunctionSymbol* symbol) {
  return symbol != nullptr && !symbol->short_name.empty() ? symbol->short_name : Hex(guid);
}

}  // namespace memprofd
