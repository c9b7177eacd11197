#include "server/catalog/slot.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace memprofd {
namespace {

constexpr std::chrono::seconds kMinBackoff{1};
constexpr std::chrono::seconds kMaxBackoff{60};
// A request may retry before the backoff ends, once this many times the last attempt's duration has passed.
constexpr int kWaitPerTryCost = 10;

// Within one step of the file system's clock, a file may change again and keep its stamp.
bool MayChangeUnseen(const std::optional<FileStamp>& file) {
  return file &&
         !IsOlderThan(file->changed_ns, std::chrono::milliseconds(file->changed_ns % 1'000'000'000 == 0 ? 2000 : 10));
}

template <typename Work>
auto UntilEitherStops(const std::stop_token& one, const std::stop_token& other, Work work) {
  std::stop_source either;
  const std::stop_callback on_one(one, [&] { either.request_stop(); });
  const std::stop_callback on_other(other, [&] { either.request_stop(); });
  return work(either.get_token());
}

}  // namespace

std::string ProfileStatus::problem() const {
  const std::optional<Error> cause = error || generation == nullptr ? error : generation->symbols_error();
  return cause ? cause->what() : "";
}

std::string_view ProfileStatus::state() const {
  if (generation == nullptr) return error ? "failed" : "closed";
  if (!generation->IsIntact()) return error ? "failed" : "loading";
  if (!generation->has_names_settled()) return "loading";
  return problem().empty() ? "ready" : "degraded";
}

// A bad new file with the old one still served is no reason to take a replica out, since all replicas see it at once.
bool ProfileStatus::blocks_readiness() const {
  if (!is_named) return false;
  if (generation == nullptr) return error.has_value();
  return !generation->IsIntact() || (!generation->has_names_settled() && !is_reopened);
}

std::shared_ptr<const Generation> Slot::Peek() const {
  const Lock lock(mutex_);
  return current_;
}

std::shared_ptr<const Generation> Slot::Acquire(const std::stop_token& stop, std::chrono::milliseconds timeout) {
  if (auto open = Peek(); open != nullptr && open->IsIntact()) return open;
  try {
    return UntilEitherStops(stop, context_.progress.stop,
                            [&](const std::stop_token& either) { return Open(either, timeout, false); });
  } catch (const Error& error) {
    const Lock lock(mutex_);
    // A file that was good before is probably being rewritten, so the client should try again.
    throw served_ && error.code() != ErrorCode::kCancelled ? Error(ErrorCode::kUnavailable, error.what()) : error;
  }
}

std::shared_ptr<const Generation> Slot::Open(const std::stop_token& stop, std::chrono::milliseconds timeout,
                                             bool force) {
  const auto open_once = [&] {
    if (auto open = Peek(); open != nullptr && open->IsIntact()) return open;
    const Clock::time_point start = Clock::now();
    Source::Stamps stamps = source_.TakeStamps();
    if (const Lock lock(mutex_);
        !force && has_open_failed_ && failure_->StillApplies(stamps, kWaitPerTryCost * failure_->cost)) {
      throw Error(failure_->error);
    }
    try {
      auto opened = std::make_shared<const Generation>(source_, context_.settings, context_.names, context_.progress,
                                                       timeout, stop);
      Publish(opened);
      return opened;
    } catch (const Error& error) {
      RecordOpenFailure(error, std::move(stamps), start);
      throw;
    }
  };
  return *opening_.Get("", open_once, stop);
}

std::shared_ptr<const Generation> Slot::Borrow(const std::stop_token& stop) const {
  if (auto open = Peek(); open != nullptr && open->IsIntact() && open->IsMadeFrom(source_.TakeStamps())) return open;
  return UntilEitherStops(stop, context_.progress.stop, [&](const std::stop_token& either) {
    return std::make_shared<const Generation>(source_, context_.settings, context_.names, context_.progress,
                                              std::chrono::milliseconds(0), either);
  });
}

std::uint64_t Slot::IdOfFiles(const Source::Stamps& stamps) {
  static std::atomic<std::uint64_t> last_id = 0;
  const Lock lock(mutex_);
  const bool is_known = AllMatch(known_files_, stamps);
  if (!is_known) files_id_ = ++last_id;
  const bool is_reliable =
      is_known || std::ranges::none_of(stamps, MayChangeUnseen, &Source::Stamps::value_type::second);
  known_files_ = is_reliable ? VersionsOf(stamps) : std::vector<FileVersion>();
  return files_id_;
}

std::optional<std::int64_t> Slot::RecordingTime(const FileStamp& stamp) {
  {
    const Lock lock(mutex_);
    if (timed_ == stamp) return recording_time_ns_;
  }
  std::optional<std::int64_t> time_ns;
  try {
    const MappedFile file(source_.path, {.timeout = {}, .as_stored = true});
    const std::optional<RecordedRun> run = RecordingSection(file.bytes()).run();
    file.RequireIntact();
    if (run) time_ns = static_cast<std::int64_t>(run->started_unix_ns + run->duration_ns);
  } catch (const Error&) {
    return std::nullopt;  // Opening the profile reports it.
  }
  const Lock lock(mutex_);
  timed_ = stamp;
  return recording_time_ns_ = time_ns;
}

void Slot::Remember(const Generation& generation) {
  std::shared_ptr<const KnownTotals> totals = generation.known_totals();
  const Lock lock(mutex_);
  if (totals != nullptr) totals_.swap(totals);
}

std::shared_ptr<const KnownTotals> Slot::TotalsOf(const FileStamp& stamp) const {
  if (const auto open = Peek(); open != nullptr && open->stamp() == stamp) {
    if (auto totals = open->known_totals()) return totals;
  }
  const Lock lock(mutex_);
  return totals_ != nullptr && totals_->stamp == stamp ? totals_ : nullptr;
}

void Slot::Close() {
  if (const auto open = Peek()) Remember(*open);
  std::shared_ptr<const Generation> closed;  // Unmapped after the lock is released.
  const Lock lock(mutex_);
  closed.swap(current_);
  closed_ = Clock::now();
  failure_.reset();
  has_open_failed_ = is_failure_unlogged_ = false;
}

bool Slot::IsOutdated() const {
  const Source::Stamps stamps = source_.TakeStamps();
  const std::shared_ptr<const Generation> open = Peek();
  if (const Lock lock(mutex_); failure_ != nullptr) {
    // After a failure every change counts, since `chmod` may be the remedy.
    if (!failure_->StillApplies(stamps, failure_->backoff.value_or(kMaxBackoff))) return true;
    if (has_open_failed_) return false;
  }
  return open == nullptr || !open->IsIntact() || !open->IsMadeFrom(stamps);
}

bool Slot::NeedsRefresh() const {
  if (const Lock lock(mutex_); is_failure_unlogged_ || (current_ != nullptr && current_->id() != refreshed_id_))
    return true;
  return IsOutdated();
}

std::shared_ptr<const Generation> Slot::Refresh(bool force) {
  if (const Lock lock(mutex_); closed_ && current_ == nullptr && !has_open_failed_ && last_used() < *closed_) {
    return nullptr;  // It was closed while it waited for a thread.
  }
  if (force || IsOutdated()) {
    try {
      if (const auto old = Peek(); old != nullptr && old->IsIntact()) {
        Replace(*old);
      } else {
        Open(context_.progress.stop, {}, true);
      }
    } catch (const Error& error) {
      spdlog::debug("{}: {}", source_.name, error.what());  // A lasting error is in `failure_`.
    }
  }
  std::shared_ptr<const Generation> open = Peek();
  if (const Lock lock(mutex_); open != nullptr && std::exchange(refreshed_id_, open->id()) == open->id())
    open = nullptr;
  if (open != nullptr) {
    open->WatchFiles();
    open->AwaitNames(context_.progress.stop);
    const std::optional<Error> error = open->IsIntact() ? open->symbols_error() : std::nullopt;
    const Lock lock(mutex_);
    if (error && current_ == open && !has_open_failed_) RecordFailure(*error, open->stamps(), Clock::now());
  }
  LogFailure();
  return open;
}

void Slot::Replace(const Generation& old) {
  const Clock::time_point start = Clock::now();
  Source::Stamps stamps = source_.TakeStamps();
  try {
    auto next = std::make_shared<const Generation>(source_, context_.settings, context_.names, context_.progress,
                                                   std::chrono::milliseconds(0), context_.progress.stop);
    next->WatchFiles();
    next->AwaitNames();
    next->RequireIntact();
    if (const std::optional<Error> error = next->symbols_error(); error && old.HasSameProfile(stamps)) {
      if (!old.symbols_error()) throw Error(*error);
      // The same files gave the same error, so the old generation stays, with its indexes.
      if (std::string_view(error->what()) == old.symbols_error()->what() && old.IsMadeFrom(stamps)) {
        const Lock lock(mutex_);
        has_open_failed_ = false;
        return RecordFailure(*error, std::move(stamps), start);
      }
    }
    Publish(std::move(next));
  } catch (const Error& error) {
    RecordOpenFailure(error, std::move(stamps), start);
  }
}

bool Slot::HasServed(const FileStamp& stamp) const {
  const Lock lock(mutex_);
  return served_ && served_->inode == stamp.inode && served_->modified_ns == stamp.modified_ns;
}

bool Slot::is_in_use() const {
  const Lock lock(mutex_);
  return current_ != nullptr || has_open_failed_;
}

std::optional<Slot::Clock::time_point> Slot::TakeClosingTime() {
  const Lock lock(mutex_);
  return std::exchange(closed_, std::nullopt);
}

ProfileStatus Slot::status() const {
  ProfileStatus status{.name = source_.name, .path = source_.path, .is_named = source_.directory.empty()};
  {
    const Lock lock(mutex_);
    status.generation = current_;
    if (has_open_failed_) status.error = failure_->error;
    status.is_reopened = is_reopened_;
  }
  status.stamps = status.generation != nullptr ? status.generation->stamps() : source_.TakeStamps();
  status.names_epoch = status.generation != nullptr ? status.generation->names_epoch() : context_.names->epoch();
  if (const std::optional<FileStamp>& file = status.stamps.at(source_.path)) status.totals = TotalsOf(*file);
  return status;
}

void Slot::Publish(std::shared_ptr<const Generation> generation) {
  {
    const Lock lock(mutex_);
    // A request may have opened a newer state while this one was loading its names.
    if (current_ != nullptr && current_->id() > generation->id()) return;
    is_reopened_ = served_ && current_ == nullptr;
    served_ = generation->stamp();
    generation.swap(current_);
    failure_.reset();
    has_open_failed_ = is_failure_unlogged_ = false;
  }
  if (generation == nullptr) return;
  ++context_.reloads.succeeded;
  spdlog::info("{}: reloaded {}", source_.name, source_.path);
}

void Slot::RecordOpenFailure(const Error& error, Source::Stamps stamps, Clock::time_point start) {
  if (error.code() == ErrorCode::kUnavailable || error.code() == ErrorCode::kCancelled) return;
  const Lock lock(mutex_);
  if (served_ && (!has_open_failed_ || std::string_view(failure_->error.what()) != error.what()))
    ++context_.reloads.failed;
  has_open_failed_ = true;
  RecordFailure(error, std::move(stamps), start);
}

void Slot::RecordFailure(const Error& error, Source::Stamps stamps, Clock::time_point start) {
  LoadFailure next{error, std::move(stamps), std::nullopt, Clock::now(), Clock::now() - start};
  const bool is_repeat = failure_ != nullptr && std::string_view(failure_->error.what()) == error.what();
  // A missing file needs no retries, since its stamp changes when it appears.
  if (error.is_transient() && next.stamps.at(source_.path)) {
    const std::chrono::seconds last =
        is_repeat ? failure_->backoff.value_or(std::chrono::seconds(0)) : std::chrono::seconds(0);
    const bool was_early = is_repeat && next.time < failure_->time + last;  // As a request's try may be.
    next.backoff = std::clamp(was_early ? last : 2 * last, kMinBackoff, kMaxBackoff);
  }
  is_failure_unlogged_ |= !is_repeat || next.backoff != failure_->backoff;
  failure_ = std::make_unique<const LoadFailure>(std::move(next));
}

void Slot::LogFailure() {
  const Lock lock(mutex_);
  if (!std::exchange(is_failure_unlogged_, false)) return;
  const char* const outcome = !has_open_failed_ ? "served without names" : served_ ? "not reloaded" : "not loaded";
  spdlog::log(has_open_failed_ ? spdlog::level::warn : spdlog::level::err, "{}: {}: {}{}", source_.name, outcome,
              failure_->error.what(),
              failure_->backoff ? fmt::format("; trying again in {} s", failure_->backoff->count()) : "");
}

}  // namespace memprofd
