#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>

#include "server/catalog/generation.h"

namespace memprofd {

struct ProfileStatus {
  std::string name;
  std::string path;
  bool is_default = false;
  bool is_named = false;                         // As an argument, and not only found in a directory.
  std::shared_ptr<const Generation> generation;  // Null while it is closed.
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

// One profile name: the generation that is served under it, and how the next takes its place. Safe from any thread.
class Slot {
 public:
  Slot(Source source, const Settings& settings, const Progress& progress, ReloadCounts& reloads)
      : source_(std::move(source)), settings_(settings), progress_(progress), reloads_(reloads) {}

  const Source& source() const { return source_; }

  // The open generation, intact or not, or null. Never waits.
  std::shared_ptr<const Generation> Peek() const;
  // An intact generation, which it opens if need be. `patience` is how long to wait for a writer.
  std::shared_ptr<const Generation> Acquire(const std::stop_token& stop, std::chrono::milliseconds patience = {});
  // If it is in use and its files have changed, or `force` is set, builds the next generation aside with its names
  // and publishes it. A failure leaves what is served as it is.
  void Refresh(bool force);
  // Requests in flight keep their generation; the next one opens it again.
  void Close();

  void Touch() { last_used_ = std::chrono::steady_clock::now(); }
  std::chrono::steady_clock::time_point last_used() const { return last_used_; }
  ProfileStatus status() const;

 private:
  struct Failure {
    Error error;
    Source::Stamps stamps;
  };

  std::shared_ptr<const Generation> Open(std::chrono::milliseconds patience);
  void Publish(std::shared_ptr<const Generation> generation);
  void NoteFailure(const Error& error, Source::Stamps stamps);
  bool HasFailedOn(const Source::Stamps& stamps) const;

  const Source source_;
  const Settings& settings_;
  const Progress& progress_;
  ReloadCounts& reloads_;
  std::atomic<std::chrono::steady_clock::time_point> last_used_;
  LazyByKey<std::shared_ptr<const Generation>> opening_;  // Lets requests that arrive together open it once.
  mutable std::mutex mutex_;                              // Guards what follows, and is held only briefly.
  std::shared_ptr<const Generation> current_;
  std::optional<Failure> failure_;
  bool was_served_ = false;
  bool is_reopened_ = false;
};

}  // namespace memprofd
