#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/lazy.h"
#include "core/base/mutex.h"
#include "server/catalog/generation.h"

namespace memprofd {

struct ProfileStatus {
  std::string name;
  std::string path;
  bool is_default = false;
  bool is_named = false;                         // As an argument, and not only found in a directory.
  std::shared_ptr<const Generation> generation;  // Null while it is closed.
  Source::Stamps stamps;                         // Of the files that are served, or would be.
  std::uint64_t names_epoch = 0;                 // Changes when debug files, which have no stamps, are reread.
  std::shared_ptr<const KnownTotals> totals;     // Of the profile, if it has been read.
  std::optional<Error> error;                    // Why the present files were not loaded.
  bool is_reopened = false;                      // After it was closed to make room.

  // "ready", "closed", "loading", "degraded" or "failed".
  std::string_view state() const;
  // What has gone wrong with its files, or nothing.
  std::string problem() const;
  // Whether the daemon is not ready because of it.
  bool blocks_readiness() const;
};

struct ReloadCounts {
  std::atomic<std::uint64_t> succeeded = 0;
  std::atomic<std::uint64_t> failed = 0;
};

// What the slots of a catalog share.
struct SlotContext {
  const Settings& settings;
  const Progress progress;
  const std::shared_ptr<NameLoader> names;
  ReloadCounts reloads;
};

// One profile name: the generation that is served under it, and how the next takes its place. Safe from any thread.
class Slot {
 public:
  using Clock = std::chrono::steady_clock;

  Slot(Source source, SlotContext& context) : source_(std::move(source)), context_(context) {}

  const Source& source() const { return source_; }

  // The open generation, intact or not, or null. Never waits.
  std::shared_ptr<const Generation> Peek() const;
  // An intact generation, which it opens if need be. `timeout` is how long to wait for a writer.
  std::shared_ptr<const Generation> Acquire(const std::stop_token& stop, std::chrono::milliseconds timeout = {});
  // A generation of the files as they are now. Unless that is the open one, it is the caller's alone, so going
  // through many profiles closes none that others use.
  std::shared_ptr<const Generation> Borrow(const std::stop_token& stop) const;
  // Identifies the contents of the files with these stamps, without opening them. It changes when they do, and is
  // unique in this process.
  std::uint64_t IdOfFiles(const Source::Stamps& stamps);
  // When the recording in the file with this stamp ended, or its snapshot was taken. Nothing for other profiles, and
  // for a gzipped one. It reads each state of the file once.
  std::optional<std::int64_t> RecordingTime(const FileStamp& stamp);
  // Keeps its totals, if it has them.
  void Remember(const Generation& generation);
  // Null unless they are known for the file with this stamp.
  std::shared_ptr<const KnownTotals> TotalsOf(const FileStamp& stamp) const;
  // Requests in flight keep their generation; the next one opens it again.
  void Close();

  // Whether `Refresh` has anything to do. It only looks at the files' stamps.
  bool NeedsRefresh() const;
  // The background work, one call at a time. It opens a new generation if the slot is closed, its files have changed,
  // a retry is due or `force` is set; a failure leaves the served one in place. Then it loads the names and logs any
  // failure. Returns the open generation the first time that it sees it, and otherwise null.
  std::shared_ptr<const Generation> Refresh(bool force);

  // Whether the file with this stamp has been opened well, now or before it was closed.
  bool HasServed(const FileStamp& stamp) const;
  // Whether it is open, or has failed to.
  bool is_in_use() const;
  // When it was closed, once for each closing.
  std::optional<Clock::time_point> TakeClosingTime();
  void Touch() { last_used_ = Clock::now(); }
  Clock::time_point last_used() const { return last_used_; }
  // Its name is no longer served, or is another slot's.
  void Retire() { has_retired_ = true; }
  bool has_retired() const { return has_retired_; }
  ProfileStatus status() const;

 private:
  // A failure to load the profile or its names.
  struct LoadFailure {
    Error error;
    Source::Stamps stamps;
    // Set for transient errors, such as a lack of descriptors. It doubles with each failure.
    std::optional<std::chrono::seconds> backoff;
    Clock::time_point time;
    Clock::duration cost{};  // How long the attempt took.

    bool StillApplies(const Source::Stamps& now, Clock::duration wait) const {
      return now == stamps && (!backoff || Clock::now() < time + wait);
    }
  };

  bool IsOutdated() const;
  std::shared_ptr<const Generation> Open(const std::stop_token& stop, std::chrono::milliseconds timeout, bool force);
  void Replace(const Generation& old);
  void Publish(std::shared_ptr<const Generation> generation);
  void RecordOpenFailure(const Error& error, Source::Stamps stamps, Clock::time_point start);
  void RecordFailure(const Error& error, Source::Stamps stamps, Clock::time_point start) REQUIRES(mutex_);
  void LogFailure();

  const Source source_;
  SlotContext& context_;
  std::atomic<Clock::time_point> last_used_;
  std::atomic<bool> has_retired_ = false;
  LazyByKey<std::shared_ptr<const Generation>> opening_;  // Lets callers that arrive together open it once.

  mutable Mutex mutex_;  // Held only briefly.
  std::shared_ptr<const Generation> current_ GUARDED_BY(mutex_);
  std::optional<FileStamp> served_ GUARDED_BY(mutex_);  // Outlasts `Close`.
  std::vector<FileVersion> known_files_ GUARDED_BY(mutex_);
  std::optional<FileStamp> timed_ GUARDED_BY(mutex_);  // What `recording_time_ns_` is about.
  std::optional<std::int64_t> recording_time_ns_ GUARDED_BY(mutex_);
  std::uint64_t files_id_ GUARDED_BY(mutex_) = 0;
  std::shared_ptr<const KnownTotals> totals_ GUARDED_BY(mutex_);
  std::optional<Clock::time_point> closed_ GUARDED_BY(mutex_);
  bool is_reopened_ GUARDED_BY(mutex_) = false;
  std::uint64_t refreshed_id_ GUARDED_BY(mutex_) = 0;
  std::unique_ptr<const LoadFailure> failure_ GUARDED_BY(mutex_);
  bool has_open_failed_ GUARDED_BY(mutex_) = false;  // If not, `failure_` is about the names alone.
  bool is_failure_unlogged_ GUARDED_BY(mutex_) = false;
};

using Slots = std::vector<std::shared_ptr<Slot>>;

}  // namespace memprofd
