#include "server/cli/terminal_progress.h"

#include <unistd.h>

#include <chrono>
#include <memory>
#include <utility>

#include "core/base/mutex.h"
#include "core/base/text.h"
#include "server/cli/logging.h"

namespace memprofd {
namespace {

class ProgressLine {
 public:
  ~ProgressLine() { Wipe(); }

  void Report(std::string_view step, std::uint64_t done, std::uint64_t total) {
    const Lock lock(mutex_);
    if (total != 0 && done >= total) return Wipe();
    const auto now = std::chrono::steady_clock::now();
    if (now < next_draw_) return;
    next_draw_ = now + std::chrono::milliseconds(100);
    const std::string share =
        total == 0 ? "..." : fmt::format(" {:.0f}%", 100.0 * static_cast<double>(done) / static_cast<double>(total));
    // The cursor goes back to the start, so that a message from elsewhere overwrites the line.
    WriteToLog(fmt::format("{:.70}{}\r", Printable(step), share));
    is_drawn_ = true;
  }

 private:
  void Wipe() REQUIRES(mutex_) {
    if (std::exchange(is_drawn_, false)) WriteToLog("");  // Each line starts by wiping.
  }

  Mutex mutex_;
  std::chrono::steady_clock::time_point next_draw_ GUARDED_BY(mutex_) =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  bool is_drawn_ GUARDED_BY(mutex_) = false;
};

}  // namespace

Progress TerminalProgress() {
  if (isatty(STDERR_FILENO) == 0) return {};
  return {.report = std::bind_front(&ProgressLine::Report, std::make_shared<ProgressLine>())};
}

}  // namespace memprofd
