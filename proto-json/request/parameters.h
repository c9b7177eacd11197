#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/query/filter.h"
#include "core/query/flame.h"
#include "core/query/top.h"
#include "proto-json/request/target.h"

// From text to the typed parts of a query. Every failure is kBadRequest.
namespace memprofd {

inline constexpr std::uint64_t kDefaultPageLimit = 100;
inline constexpr std::uint64_t kMaxPageLimit = 10'000;

// A {function}: a GUID, or a name that has yet to be looked up.
struct FunctionRef {
  Guid guid{};       // For a name, its hash as a linkage name.
  std::string name;  // Empty for a GUID.
};

// A GUID is unsigned or negative decimal, 0x and hex, or exactly 16 hex digits with a letter among them.
FunctionRef ParseFunction(std::string_view text);
// Spelled like a GUID.
ContextId ParseContextId(std::string_view text);

PageRange ParsePageRange(const Target& target, std::uint64_t default_limit = kDefaultPageLimit);
Thresholds ParseThresholds(const Target& target, Thresholds defaults);
// The request's `hide` adds to that of the settings, which `system=show` turns off.
Filter ParseFilter(const Target& target, std::span<const FunctionPattern> configured_hide = {});
std::optional<Scope> ParseScope(const Target& target);
std::optional<Metric> ParseMetric(const Target& target, std::string_view parameter);
Ranking ParseRanking(const Target& target);
FlameOptions ParseFlameOptions(const Target& target);
// Whether `frames=table` is asked for.
bool ParseFrameTable(const Target& target);

std::string_view NameOf(GroupBy by);
std::string_view NameOf(Scope scope);

}  // namespace memprofd
