#include "server/cli/logging.h"

#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <thread>
#include <tuple>
#include <utility>

#include "core/base/mutex.h"
#include "core/base/text.h"
#include "core/file/descriptor.h"
#include "proto-json/answers/json_writer.h"
#include "proto-json/answers/units.h"

namespace memprofd {
namespace {

struct LogForm {
  bool is_json = false;
  bool has_time = false;
  bool is_terminal = false;
};
LogForm log_form;

std::string Timestamp() { return IsoTimeWithMilliseconds(std::chrono::system_clock::now()); }

JsonWriter& BeginLogEntry(JsonWriter& json, std::string_view level, std::string_view message) {
  return json.BeginObject().Member("time", Timestamp()).Member("level", level).Member("message", message);
}

std::string LogEntry(std::string_view level, std::string_view message) {
  if (!log_form.is_json) {
    return fmt::format("{} {}: {}\n", log_form.has_time ? Timestamp() : "memprofd:", level, Printable(message));
  }
  JsonWriter json;
  return BeginLogEntry(json, level, message).EndObject().Finish();
}

// One call is one write, so lines of several threads and processes do not mix. A failure cannot be reported.
void WriteNow(std::string_view text) { std::ignore = WriteAll(STDERR_FILENO, text); }

// Lines on their way to a reader that may stall.
class LogQueue {
 public:
  void Add(std::string line) {
    const Lock lock(mutex_);
    if (bytes_ >= kMaxQueuedLogBytes) {
      ++unreported_drops_;
      ++dropped_;
      return;
    }
    Push(std::move(line));
    changed_.notify_all();
  }

  [[noreturn]] void WriteForever() {
    for (std::size_t written = 0;;) {
      const std::string line = Next(written);
      WriteNow(line);
      written = line.size();
    }
  }

  void AwaitEmpty(std::chrono::seconds timeout) {
    const Lock lock(mutex_);
    changed_.wait_for(mutex_, timeout, [this]() REQUIRES(mutex_) { return bytes_ == 0; });
  }

  std::uint64_t dropped() const { return dropped_; }

 private:
  void Push(std::string line) REQUIRES(mutex_) {
    bytes_ += line.size();
    lines_.push_back(std::move(line));
  }

  std::string Next(std::size_t written_bytes) {
    const Lock lock(mutex_);
    bytes_ -= written_bytes;
    // Waits until the queue is half empty, or a slow reader would get little but these warnings.
    if (unreported_drops_ != 0 && bytes_ < kMaxQueuedLogBytes / 2) {
      Push(LogEntry("warning", fmt::format("{} log lines were dropped, because standard error was not read in time",
                                           std::exchange(unreported_drops_, 0))));
    }
    if (lines_.empty()) changed_.notify_all();
    changed_.wait(mutex_, [this]() REQUIRES(mutex_) { return !lines_.empty(); });
    std::string line = std::move(lines_.front());
    lines_.pop_front();
    return line;
  }

  Mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::string> lines_ GUARDED_BY(mutex_);
  std::size_t bytes_ GUARDED_BY(mutex_) = 0;  // With the line that is being written.
  std::uint64_t unreported_drops_ GUARDED_BY(mutex_) = 0;
  std::atomic<std::uint64_t> dropped_ = 0;
};

// Never destroyed: its thread may be stuck in a write when the process ends.
std::atomic<LogQueue*> log_queue = nullptr;

void WriteLogEntry(std::string_view level, std::string_view message) { WriteToLog(LogEntry(level, message)); }

class LogSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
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

void QueueLogLines() {
  // Writing to a regular file does not stall, so it needs no queue that could drop lines.
  if (struct stat status{}; fstat(STDERR_FILENO, &status) == 0 && S_ISREG(status.st_mode)) return;
  auto queue = std::make_unique<LogQueue>();
  std::thread(&LogQueue::WriteForever, queue.get()).detach();
  log_queue = queue.release();
}

void FlushLog() {
  if (LogQueue* const queue = log_queue) queue->AwaitEmpty(std::chrono::seconds(1));
}

std::uint64_t DroppedLogLines() {
  const LogQueue* const queue = log_queue;
  return queue != nullptr ? queue->dropped() : 0;
}

void WriteToLog(std::string line) {
  if (log_form.is_terminal) line.insert(0, "\x1b[K");  // Wipes a progress line.
  if (LogQueue* const queue = log_queue) return queue->Add(std::move(line));
  WriteNow(line);
}

void Announce(std::string_view message) {
  if (log_form.is_json) return WriteLogEntry("info", message);
  WriteToLog(Printable(message) + '\n');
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
  WriteToLog(json.Member("bytes", exchange.body_bytes).Member("seconds", seconds).EndObject().Finish());
}

}  // namespace memprofd
