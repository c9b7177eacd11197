#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/sink.h"
#include "server/api/call.h"

namespace memprofd {

inline constexpr std::string_view kJsonType = "application/json";

struct Answer {
  std::string body;
  std::string_view type = kJsonType;  // A literal.
  std::string headers;                // More header lines, each ending in CRLF.
  // Writes the body in place of `body`, later and on another thread, with the same call.
  std::function<void(Call&, const Sink&)> stream;
};

// What a route parses.
struct RouteRequest {
  const Target& target;
  std::string_view argument;  // What stands for the pattern's {placeholder}, decoded.
  const Settings& settings;
};

// A request whose parameters are good, with the work that is left.
struct Plan {
  std::function<Answer(Call&)> run;
  // Whether, for this open profile, the work is small enough for an I/O thread.
  std::function<bool(const Generation&)> is_quick;
};

enum class Work {
  kAtOnce,  // On the I/O thread, and not cached.
  kStatus,  // With the look-ups, and not cached.
  kLookup,
  kScan,
};

struct Route {
  std::string_view pattern;  // A placeholder can only be its end, and takes the rest of the path.
  std::string parameters;    // Names with spaces between, or kAnyParameters.
  Work work;
  Plan (*plan)(const RouteRequest&);  // Runs on the I/O thread, so that a mistake is a quick 400.
  bool is_public = false;             // Served without the bearer token.
};

inline constexpr std::string_view kAnyParameters = "*";

std::span<const Route> Routes();
// Null if no route has the target's path. Does not allocate.
const Route* MatchRoute(std::string_view target);

inline Thresholds DefaultThresholds(const Settings& settings) {
  return {settings.cold_density, settings.cold_lifetime_s, settings.hot_density};
}
inline Thresholds ThresholdsOf(const RouteRequest& request) {
  return ParseThresholds(request.target, DefaultThresholds(request.settings));
}
inline Lens LensOf(const RouteRequest& request) { return {ThresholdsOf(request), ParseFilter(request.target)}; }

}  // namespace memprofd
