#include "server/cli/logging.h"

#include <fmt/chrono.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <mutex>

#include "proto-json/answers/json_writer.h"

namespace memprofd {
namespace {

struct LogForm {
  bool is_json = false;
  bool has_time = false;
  bool is_terminal = false;
};
LogForm log_form;

std::string Timestamp() {
  const auto now = std::chrono::system_clock::now();
  const auto milliseconds = duration_cast<std::chrono::milliseconds>(now.time_since_epoch()).count() % 1000;
  return fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(now)), milliseconds);
}

// One call is one write, so lines of several threads do not mix.
void WriteLogLine(std::string line) {
  if (log_form.is_terminal) line.insert(0, "\x1b[K");  // Wipes a progress line.
  std::fwrite(line.data(), 1, line.size(), stderr);
}

JsonWriter& BeginLogEntry(JsonWriter& json, std::string_view level, std::string_view message) {
  return json.BeginObject().Member("time", Timestamp()).Member("level", level).Member("message", message);
}

void WriteLogEntry(std::string_view level, std::string_view message) {
  if (log_form.is_json) {
    JsonWriter json;
    WriteLogLine(BeginLogEntry(json, level, message).EndObject().Finish());
  } else {
    WriteLogLine(fmt::format("{} {}: {}\n", log_form.has_time ? Timestamp() : "memprofd:", level, Printable(message)));
  }
}

class LogSink final : public spdlog::sinks::base_sink<std::mutex> {
  void sink_it_(const spdlog::details::log_msg& entry) override {
    const auto level = spdlog::level::to_string_view(entry.level);
    WriteLogEntry({level.data(), level.size()}, {entry.payload.data(), entry.payload.size()});
  }
  void flush_() override {}
};

}  // namespace

void SetUpLogging(const Settings& settings, LogStyle style) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err,
                               spdlog::level::off};
  const bool is_daemon = style == LogStyle::kDaemon;
  log_form = {.is_json = settings.log_format == LogFormat::kJson,
              .has_time = is_daemon,
              .is_terminal = isatty(STDERR_FILENO) != 0};
  const LogLevel level = settings.log_level.value_or(is_daemon ? LogLevel::kInfo : LogLevel::kWarning);
  spdlog::set_default_logger(std::make_shared<spdlog::logger>("memprofd", std::make_shared<LogSink>()));
  spdlog::set_level(kLevels.at(static_cast<std::size_t>(level)));
}

void Announce(std::string_view message) {
  if (log_form.is_json) return WriteLogEntry("info", message);
  WriteLogLine(Printable(message) + '\n');
}

void LogExchange(const http::Exchange& exchange) {
  const double seconds = std::chrono::duration<double>(exchange.duration).count();
  if (!log_form.is_json) {
    return WriteLogEntry("info", fmt::format("{} {} {} {} {} {:.6f}", exchange.client, exchange.method, exchange.target,
                                             exchange.status, exchange.body_bytes, seconds));
  }
  JsonWriter json;
  BeginLogEntry(json, "info", "request").Member("client", exchange.client).Member("method", exchange.method);
  json.Member("target", exchange.target).Member("route", exchange.route).Member("status", exchange.status);
  WriteLogLine(json.Member("bytes", exchange.body_bytes).Member("seconds", seconds).EndObject().Finish());
}

std::string Printable(std::string_view text) {
  std::string printable;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are control characters too.
    if (byte == 0xc2 && i + 1 < text.size() && (static_cast<unsigned char>(text[i + 1]) & 0xe0) == 0x80) {
      printable += fmt::format("\\xc2\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else if (byte < ' ' || byte == 0x7f) {
      printable += fmt::format("\\x{:02x}", byte);
    } else {
      printable += text[i];
    }
  }
  return printable;
}

}  // namespace memprofd
