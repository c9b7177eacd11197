#include "server/catalog/slot.h"

#include <spdlog/spdlog.h>

namespace memprofd {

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
  const std::lock_guard lock(mutex_);
  return current_;
}

std::shared_ptr<const Generation> Slot::Acquire(const std::stop_token& stop, std::chrono::milliseconds patience) {
  if (auto open = Peek(); open != nullptr && open->IsIntact()) return open;
  return *opening_.Get("", [&] { return Open(patience); }, stop);
}

std::shared_ptr<const Generation> Slot::Open(std::chrono::milliseconds patience) {
  if (auto open = Peek(); open != nullptr && open->IsIntact()) return open;

  Source::Stamps stamps = source_.TakeStamps();
  try {
    if (const std::optional<Error> known = status().error; known && HasFailedOn(stamps)) throw Error(*known);
    auto opened = std::make_shared<const Generation>(source_, settings_, progress_, patience);
    Publish(opened);
    return opened;
  } catch (const Error& error) {
    NoteFailure(error, std::move(stamps));
    const std::lock_guard lock(mutex_);
    // A file that was good before is most likely about to be good again.
    throw was_served_ ? Error(ErrorCode::kUnavailable, error.what()) : error;
  }
}

void Slot::Refresh(bool force) {
  std::shared_ptr<const Generation> old = Peek();
  if (old == nullptr && !status().error) return;
  Source::Stamps stamps = source_.TakeStamps();
  const bool is_current = old != nullptr && old->stamps() == stamps && old->IsIntact() && !status().error;
  if (!force && (is_current || HasFailedOn(stamps))) return;
  try {
    auto next = std::make_shared<const Generation>(source_, settings_, progress_, std::chrono::milliseconds(0));
    if (old != nullptr && old->IsIntact()) {
      next->AwaitNames();
      const std::optional<Error> error = next->symbols_error();
      if (error && next->stamp() == old->stamp() && !old->symbols_error()) throw Error(*error);
    }
    next->RequireIntact();
    Publish(std::move(next));
  } catch (const Error& error) {
    NoteFailure(error, std::move(stamps));
  }
}

void Slot::Close() {
  std::shared_ptr<const Generation> closed;  // Unmapped after the lock is released.
  const std::lock_guard lock(mutex_);
  closed.swap(current_);
  failure_.reset();
}

ProfileStatus Slot::status() const {
  const std::lock_guard lock(mutex_);
  return {.name = source_.name,
          .path = source_.path,
          .generation = current_,
          .error = failure_ ? std::optional(failure_->error) : std::nullopt,
          .is_reopened = is_reopened_};
}

void Slot::Publish(std::shared_ptr<const Generation> generation) {
  {
    const std::lock_guard lock(mutex_);
    // A request may have opened a newer state while this one was loading its names.
    if (current_ != nullptr && current_->id() > generation->id()) return;
    is_reopened_ = was_served_ && current_ == nullptr;
    generation.swap(current_);
    failure_.reset();
    was_served_ = true;
  }
  if (generation == nullptr) return;
  ++reloads_.succeeded;
  spdlog::info("{}: reloaded {}", source_.name, source_.path);
}

void Slot::NoteFailure(const Error& error, Source::Stamps stamps) {
  if (error.code() == ErrorCode::kUnavailable || error.code() == ErrorCode::kCancelled) return;
  {
    const std::lock_guard lock(mutex_);
    const bool is_news = !failure_ || std::string_view(failure_->error.what()) != error.what();
    failure_ = {error, std::move(stamps)};
    if (!is_news || !was_served_) return;
  }
  ++reloads_.failed;
  spdlog::warn("{}: not reloaded: {}", source_.name, error.what());
}

bool Slot::HasFailedOn(const Source::Stamps& stamps) const {
  const std::lock_guard lock(mutex_);
  // What the system refused, such as one more descriptor, may work the next time.
  return failure_ && failure_->stamps == stamps && failure_->error.code() != ErrorCode::kSystem;
}

}  // namespace memprofd
