#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/alloc_type.h"

namespace memprofd {

enum class LogLevel { kDebug, kInfo, kWarning, kError, kOff };
enum class LogFormat { kText, kJson };

// Everything that flags, MEMPROFD_* variables and the TOML file can set. The values here are the defaults.
struct Settings {
  // What is served.
  std::vector<std::string> profiles;          // PROFILE, DIR or NAME=PATH.
  std::vector<std::string> binaries;          // [NAME=]ELF.
  std::vector<std::string> symbols;           // [NAME=]FILE.
  std::vector<std::string> optimized;         // [NAME=]ELF.
  std::vector<std::string> compiler_reports;  // [NAME=]FILE.
  std::vector<std::string> source_maps;       // OLD=NEW.
  std::vector<std::string> source_roots;
  std::vector<std::string> debug_dirs = {"/usr/lib/debug"};
  std::vector<std::string> system_prefixes = {"/usr/include/", "/usr/lib/",     "/usr/lib64/", "/usr/local/include/",
                                              "/include/c++/", "/lib/gcc/",     "/opt/rh/",    "/usr/bin/",
                                              "/usr/sbin/",    "/usr/libexec/", "/rustc/"};
  bool private_copy = false;
  std::uint32_t directory_depth = 0;  // Levels of subfolders.

  // Defaults of the parameters of the same names.
  double cold_density = 0.05;
  double cold_lifetime_s = 200;
  std::optional<double> hot_density;
  double temporary_lifetime_s = 0.001;
  std::vector<std::string> hide;  // Expressions, to which a request adds.

  // Memory and files.
  std::uint64_t cache_bytes = 256ULL << 20;
  std::uint64_t profile_memory_bytes = 4ULL << 30;  // Indexes, symbols and copies of all open profiles.
  std::uint64_t max_unpacked_bytes = 16ULL << 30;   // One gzipped profile.
  std::uint64_t work_memory_bytes = 1ULL << 30;     // Scratch, answers on their way, and DWARF being read.
  std::uint32_t max_open_profiles = 128;
  std::chrono::milliseconds poll_interval{250};  // How often files and directories are looked at.

  // Who is served.
  std::string address = "127.0.0.1";
  std::uint16_t port = 8080;
  std::string token_file;
  std::vector<std::string> allowed_hosts;
  std::vector<std::string> allowed_origins;

  // Limits of the server.
  std::uint32_t threads = 0;  // Zero is one for each processor.
  std::uint32_t max_connections = 10'000;
  std::uint32_t max_queued = 1024;
  std::uint64_t max_header_bytes = 64 << 10;
  std::chrono::milliseconds idle_timeout{60'000};
  std::chrono::milliseconds client_timeout{30'000};
  std::chrono::milliseconds work_timeout{60'000};
  std::chrono::milliseconds shutdown_timeout{5'000};

  // Logs.
  std::optional<LogLevel> log_level;  // The daemon then logs from info up, other commands from warning.
  LogFormat log_format = LogFormat::kText;
  bool access_log = false;

  Thresholds thresholds() const { return {cold_density, cold_lifetime_s, hot_density, temporary_lifetime_s}; }

  bool operator==(const Settings&) const = default;
};

}  // namespace memprofd
