#include "config/setting_table.h"

#include <algorithm>
#include <array>

#include "config/values.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/query/filter.h"

namespace memprofd::config {
namespace {

using Values = std::span<const std::string>;

std::string ParseText(std::string_view text) {
  if (text.empty()) Fail(ErrorCode::kBadRequest, "the value is empty");
  return std::string(text);
}

template <typename T, std::uint32_t kMin, std::uint32_t kMax>
T ParseBetween(std::string_view text) {
  return static_cast<T>(ParseCount(text, kMin, kMax));
}

std::optional<double> ParseNumberOrOff(std::string_view text) {
  return text == "off" ? std::nullopt : std::optional(ParseNumber(text));
}

std::uint64_t ParseHeaderSize(std::string_view text) {
  const std::uint64_t bytes = ParseSize(text);
  if (bytes < 1 << 10 || bytes > 16 << 20) Fail(ErrorCode::kBadRequest, "'{}' is not a size from 1KiB to 16MiB", text);
  return bytes;
}

std::uint64_t ParseWorkMemory(std::string_view text) {
  const std::uint64_t bytes = ParseSize(text);
  if (bytes < 1 << 20) Fail(ErrorCode::kBadRequest, "'{}' is not a size of 1MiB or more, such as 1GiB", text);
  return bytes;
}

std::string ParseSourceMap(std::string_view text) {
  if (text.find('=') == std::string_view::npos) Fail(ErrorCode::kBadRequest, "'{}' is not of the form OLD=NEW", text);
  return std::string(text);
}

std::string ParseHost(std::string_view text) {
  if (text.find_first_of("/, ") != std::string_view::npos ||
      (text.size() > 1 && text.find('*') != std::string_view::npos)) {
    Fail(ErrorCode::kBadRequest, "'{}' is not one host name, such as profiles.example.com, or *", text);
  }
  return ParseText(text);
}

std::string ParseOrigin(std::string_view text) {
  if (text == "*") return std::string(text);
  if (text.ends_with('/')) text.remove_suffix(1);
  const std::size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos || text.find_first_of("/*, ", scheme_end + 3) != std::string_view::npos) {
    Fail(ErrorCode::kBadRequest, "'{}' is not one origin, such as https://grafana.example.com:3000, or *", text);
  }
  return std::string(text);
}

LogLevel ParseLogLevel(std::string_view text) {
  constexpr std::array<std::string_view, 5> kNames{"debug", "info", "warning", "error", "off"};
  // The other two names are spdlog's, which people type from habit.
  if (text == "trace") return LogLevel::kDebug;
  if (text == "warn") return LogLevel::kWarning;
  return static_cast<LogLevel>(ParseChoice(text, kNames));
}

LogFormat ParseLogFormat(std::string_view text) {
  constexpr std::array<std::string_view, 2> kNames{"text", "json"};
  return static_cast<LogFormat>(ParseChoice(text, kNames));
}

template <auto kField, auto kParse>
void One(Settings& settings, Values values) {
  settings.*kField = kParse(values.back());
}

template <auto kField, auto kParse = ParseText>
void Each(Settings& settings, Values values) {
  (settings.*kField).clear();
  for (const std::string& value : values) (settings.*kField).push_back(kParse(value));
}

// For lists with a default, which an empty value clears.
template <auto kField>
void EachButEmpty(Settings& settings, Values values) {
  (settings.*kField).assign(values.begin(), values.end());
  std::erase(settings.*kField, "");
}

void AssignHide(Settings& settings, Values values) {
  EachButEmpty<&Settings::hide>(settings, values);
  for (const std::string& expression : settings.hide) {
    WithSubject(fmt::format("'{}'", expression), [&] { return FunctionPattern(expression); });
  }
}

using enum Group;
using enum Shape;

constexpr auto kSettings = std::to_array<Setting>({
    {kProfilesKey, kInput, kNamedPaths, "PROFILE", "A profile, a directory of profiles, or NAME=PATH",
     Each<&Settings::profiles>},
    {"binary", kInput, kNamedPaths, "[NAME=]ELF", "The profiled program or a library of it, for names and lines",
     Each<&Settings::binaries>},
    {"symbols", kInput, kNamedPaths, "[NAME=]FILE", "A file from 'memprofd symbols', in place of the binary",
     Each<&Settings::symbols>},
    {"source_map", kInput, kValues, "OLD=NEW", "Replace this start of source paths",
     Each<&Settings::source_maps, ParseSourceMap>},
    {"source_root", kInput, kPaths, "DIR", "A folder whose profiled source files clients may read (none)",
     EachButEmpty<&Settings::source_roots>},
    {"debug_dir", kInput, kPaths, "DIR", "Where separate debug files are (/usr/lib/debug)",
     EachButEmpty<&Settings::debug_dirs>},
    {"directory_depth", kInput, kValue, "N", "Levels of subfolders to serve in a directory (0)",
     One<&Settings::directory_depth, ParseBetween<std::uint32_t, 0, 8>>},
    {"private_copy", kInput, kSwitch, "", "Read a copy of each profile, not only on network file systems",
     One<&Settings::private_copy, ParseSwitch>},
    {"max_unpacked_size", kInput, kValue, "SIZE", "The most that a gzipped profile may unpack to (16GiB)",
     One<&Settings::max_unpacked_bytes, ParseSize>},

    {"system_prefix", kAnalysis, kValues, "PREFIX", "Start of the paths of system headers (/usr/include/ and others)",
     EachButEmpty<&Settings::system_prefixes>},
    {"cold_density", kAnalysis, kValue, "X", "Cold needs fewer accesses per byte and second than this (0.05)",
     One<&Settings::cold_density, ParseNumber>},
    {"cold_lifetime", kAnalysis, kValue, "SECONDS", "Cold needs at least this mean lifetime (200)",
     One<&Settings::cold_lifetime_s, ParseSeconds>},
    {"hot_density", kAnalysis, kValue, "X", "Hot needs more accesses per byte and second than this (off)",
     One<&Settings::hot_density, ParseNumberOrOff>},
    {"temporary_lifetime", kAnalysis, kValue, "SECONDS", "Temporaries have a shorter mean lifetime than this (0.001)",
     One<&Settings::temporary_lifetime_s, ParseSeconds>},
    {"hide", kAnalysis, kExpressions, "RE", "Functions whose bytes go to their callers, such as allocation wrappers",
     AssignHide},
    {"optimized", kAnalysis, kNamedPaths, "[NAME=]ELF", "The program as built with the profile, to verify its hints",
     Each<&Settings::optimized>},
    {"compiler_report", kAnalysis, kNamedPaths, "[NAME=]FILE", "The log of that build, for what the compiler reports",
     Each<&Settings::compiler_reports>},
    {"cache_size", kAnalysis, kValue, "SIZE", "Memory for decoded records and answers; 0 is off (256MiB)",
     One<&Settings::cache_bytes, ParseSize>},

    {"address", kServer, kValue, "ADDRESS", "Where to listen (127.0.0.1)", One<&Settings::address, ParseText>},
    {"port", kServer, kValue, "N", "The port; 0 picks a free one (8080)",
     One<&Settings::port, ParseBetween<std::uint16_t, 0, 65535>>},
    {"token_file", kServer, kPath, "FILE", "Require the bearer token that this file holds",
     One<&Settings::token_file, ParseText>},
    {"allow_host", kServer, kValues, "HOST", "A name that clients may use, beside localhost and IP addresses",
     Each<&Settings::allowed_hosts, ParseHost>},
    {"allow_origin", kServer, kValues, "ORIGIN", "A web origin whose scripts may read answers",
     Each<&Settings::allowed_origins, ParseOrigin>},
    {"threads", kServer, kValue, "N", "Network threads; 0 is one for each processor (0)",
     One<&Settings::threads, ParseBetween<std::uint32_t, 0, 256>>},
    {"poll_interval", kServer, kValue, "TIME", "How often files are checked for changes (250ms)",
     One<&Settings::poll_interval, ParseDuration>},
    {"profile_memory", kServer, kValue, "SIZE", "Memory for the indexes and symbols of open profiles (4GiB)",
     One<&Settings::profile_memory_bytes, ParseSize>},
    {"work_memory", kServer, kValue, "SIZE", "Memory for work under way and for answers that wait for readers (1GiB)",
     One<&Settings::work_memory_bytes, ParseWorkMemory>},
    {"work_timeout", kServer, kValue, "TIME", "How long work may wait for that memory (60s)",
     One<&Settings::work_timeout, ParseDuration>},
    {"max_open_profiles", kServer, kValue, "N", "Profiles that stay open at once (128)",
     One<&Settings::max_open_profiles, ParseBetween<std::uint32_t, 1, 1'000'000>>},
    {"max_connections", kServer, kValue, "N", "Connections at once (10000)",
     One<&Settings::max_connections, ParseBetween<std::uint32_t, 1, 1'000'000>>},
    {"max_queued", kServer, kValue, "N", "Requests of one kind that may be under way, beyond 16 (1024)",
     One<&Settings::max_queued, ParseBetween<std::uint32_t, 0, 1'000'000>>},
    {"max_header_size", kServer, kValue, "SIZE", "The request line and headers together (64KiB)",
     One<&Settings::max_header_bytes, ParseHeaderSize>},
    {"idle_timeout", kServer, kValue, "TIME", "How long an unused connection is kept (60s)",
     One<&Settings::idle_timeout, ParseDuration>},
    {"client_timeout", kServer, kValue, "TIME", "How long a client may take to send a request, or stop reading (30s)",
     One<&Settings::client_timeout, ParseDuration>},
    {"shutdown_timeout", kServer, kValue, "TIME", "How long requests may go on after SIGTERM (5s)",
     One<&Settings::shutdown_timeout, ParseDuration>},
    {"access_log", kServer, kSwitch, "", "Log every request", One<&Settings::access_log, ParseSwitch>},

    {"log_level", kLogs, kValue, "LEVEL", "debug, info, warning, error or off (info when serving, else warning)",
     One<&Settings::log_level, ParseLogLevel>},
    {"log_format", kLogs, kValue, "FORMAT", "text or json (text)", One<&Settings::log_format, ParseLogFormat>},
});

}  // namespace

std::string Setting::flag() const {
  std::string flag = "--" + std::string(key);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

std::string Setting::variable() const {
  std::string name = "MEMPROFD_";
  for (const char letter : key) name += static_cast<char>(std::toupper(letter));
  return name;
}

std::span<const Setting> AllSettings() { return kSettings; }

const Setting& NearestSetting(std::string_view key) {
  key = key.substr(0, 64);
  return *std::ranges::min_element(kSettings, {}, [key](const Setting& setting) {
    // A part of a key, such as "cache", is nearer to it than a short word with a few letters in common.
    const std::size_t distance = EditDistance(key, setting.key);
    return key.size() > 3 && setting.key.find(key) != std::string_view::npos ? std::min<std::size_t>(distance, 2)
                                                                             : distance;
  });
}

}  // namespace memprofd::config
