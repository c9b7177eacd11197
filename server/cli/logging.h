#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "config/settings.h"
#include "server/http/exchange.h"

namespace memprofd {

// A daemon's lines carry the time, and it logs more by default.
enum class LogStyle { kCommand, kDaemon };

// Points spdlog's default logger at standard error. Call it before any thread starts.
void SetUpLogging(const Settings& settings, LogStyle style);

inline constexpr std::size_t kMaxQueuedLogBytes = 1 << 20;

// From now on no caller waits for the reader of standard error: lines are queued for a thread, which inherits the
// caller's signal mask, and past kMaxQueuedLogBytes they are dropped and counted.
void QueueLogLines();
// Gives queued lines a second to be read. Call it before the process ends.
void FlushLog();
std::uint64_t DroppedLogLines();

// These write whatever the level is; the first one takes a finished line.
void WriteToLog(std::string line);
void Announce(std::string_view message);
void LogExchange(const http::Exchange& exchange);

}  // namespace memprofd
