#include "server/lsp/workspace.h"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace memprofd::lsp {
namespace {

constexpr std::chrono::milliseconds kCheckInterval{1000};
constexpr std::chrono::milliseconds kRetryInterval{250};
constexpr int kQuietAttempts = 20;
constexpr std::size_t kMaxClosedDocuments = 64;
constexpr std::size_t kMaxDocuments = 4096;
constexpr std::size_t kMaxContextQuestions = 256;
constexpr std::size_t kMaxWarningsPerProfile = 8;

}  // namespace

template <typename Ask, typename OnAnswer, typename OnFailure>
void Workspace::AskInBackground(WorkerPool& worker, const Ask& ask, const OnAnswer& on_answer,
                                const OnFailure& on_failure) {
  const auto fail = [this, on_failure](const Error& error) { post_(std::bind_front(on_failure, error)); };
  const bool is_submitted = worker.Submit([this, ask, on_answer, fail, stop = ending_.get_token()] {
    if (stop.stop_requested()) return;
    try {
      post_([on_answer, answer = ask(stop)]() mutable { on_answer(std::move(answer)); });
    } catch (const Error& error) {
      fail(error);
    } catch (const std::exception& other) {
      fail(Error(ErrorCode::kUnsupported, other.what()));
    }
  });
  if (!is_submitted) fail(Error(ErrorCode::kUnavailable, "the system refuses another thread"));
}

Workspace::Entry& Workspace::Put(const Path& path, std::string text) {
  if (!entries_.contains(path)) {
    ForgetOldestClosed();
    if (entries_.size() >= kMaxDocuments) Fail(ErrorCode::kTooLarge, "{} documents may be open", kMaxDocuments);
  }
  Entry& entry = entries_[path];
  if (entry.document) {
    entry.document->SetText(std::move(text));
  } else {
    entry.document = std::make_unique<Document>(path, root_, std::move(text));
  }
  entry.last_used = Clock::now();
  return entry;
}

void Workspace::ForgetOldestClosed() {
  const auto is_closed = [](const auto& item) { return !item.second.is_open; };
  const auto age = [](const auto& item) { return std::pair(item.second.is_open, item.second.last_used); };
  for (std::size_t closed = std::ranges::count_if(entries_, is_closed); closed >= kMaxClosedDocuments; --closed) {
    entries_.erase(std::ranges::min_element(entries_, {}, age));
  }
}

void Workspace::Open(const Path& path, std::string text) {
  if (!path.empty()) Put(path, std::move(text)).is_open = true;
}

void Workspace::Close(const Path& path) {
  if (FindOpen(path) != nullptr) Put(path, "").is_open = false;
}

Document* Workspace::FindOpen(const Path& path) {
  const auto found = entries_.find(path);
  return found != entries_.end() && found->second.is_open ? found->second.document.get() : nullptr;
}

Document* Workspace::Load(const Path& path) {
  if (Document* open = FindOpen(path)) return open;
  std::optional<std::string> text = ReadSource(path);
  return text ? Put(path, std::move(*text)).document.get() : nullptr;
}

bool Workspace::IsWaiting(const Document& document) const {
  if (is_down_ || !state_) return !is_down_;
  // A damaged file stays so until someone replaces it, and a rewrite that takes this long may too.
  const Entry& entry = entries_.at(document.path());
  return entry.version != state_->version && entry.failed_attempts < (state_->error.empty() ? kQuietAttempts : 1);
}

bool Workspace::HasFigures(const Document& document) const {
  return !is_down_ && !entries_.at(document.path()).version.empty();
}

std::shared_ptr<const ContextsAnswer> Workspace::AskContexts(const FileReport& report, std::size_t line,
                                                             std::optional<Metric> sort) {
  auto answer = std::make_shared<ContextsAnswer>();
  answer->is_done = context_questions_ >= kMaxContextQuestions;
  if (answer->is_done) return answer;
  ++context_questions_;
  const std::weak_ptr<ContextsAnswer> wanted = answer;
  const auto finish = [this, wanted](const std::optional<std::vector<ContextReport>>& contexts) {
    --context_questions_;
    if (const auto waiting = wanted.lock()) *waiting = {true, contexts};
  };
  const auto ask = [this, wanted, profile = report.profile, file = report.file, line,
                    sort](const std::stop_token& stop) {
    return wanted.expired() ? std::vector<ContextReport>() : questions_.AskContexts(profile, file, line, sort, stop);
  };
  AskInBackground(context_worker_, ask, finish, [finish](const Error& error) {
    spdlog::warn("cannot list a line's contexts: {}", error.what());
    finish(std::nullopt);
  });
  return answer;
}

std::optional<Link> Workspace::Locate(const CallFrame& frame, const Document& from) {
  Link link{LocateSource(frame.file, from.report().file, from.path()), frame.line};
  if (link.path.empty()) return std::nullopt;
  if (Document* open = FindOpen(link.path)) {
    if (const PlacedLine* now = open->Place().Find(link.line)) link.line = now->end.line + 1;
  }
  return link;
}

void Workspace::VisitChanged(bool visits_all, const std::function<void(const Path&, Document*)>& visit) {
  for (const auto& [path, entry] : entries_) {
    if (entry.document->TakeChange() || visits_all) visit(path, entry.is_open ? entry.document.get() : nullptr);
  }
}

Clock::time_point Workspace::Advance() {
  if (!is_checking_ && Clock::now() >= next_check_) {
    is_checking_ = true;
    next_check_ = Clock::now() + kCheckInterval;
    AskInBackground(state_worker_, std::bind_front(&Questions::AskState, &questions_),
                    std::bind_front(&Workspace::OnState, this), std::bind_front(&Workspace::OnStateFailure, this));
  }
  if (state_ && !is_down_ && !is_asking_for_file_) AskForNextFile();
  if (profile() != nullptr && wants_findings_ && !is_asking_for_findings_) AskForFindings();
  return is_checking_ ? Clock::now() + kCheckInterval : next_check_;
}

void Workspace::OnState(const ProfileState& state) {
  is_checking_ = false;
  if (state.is_loading) next_check_ = Clock::now() + kRetryInterval;
  if (is_down_ || (state_ && state_->version != state.version)) warned_.clear();
  for (auto& [path, entry] : entries_) {
    if (is_down_) entry.version.clear();
    if (state_ && state_->version != state.version) entry.failed_attempts = 0;
  }
  has_overview_changed_ |= is_down_ || !state_ || state_->version != state.version || state_->served != state.served;
  is_down_ = false;
  state_ = state;
  if (!state.error.empty()) WarnOnce(state.error);
  if (state.fit == "stale") {
    WarnOnce(fmt::format(
        "the binary is stale: it has changed since profile '{}' was recorded, so some hints may be on the wrong lines; "
        "give the profiled build, or record again",
        state.name));
  } else if (state.fit == "mismatch") {
    WarnOnce(fmt::format("the binary does not match profile '{}'; give the program that was profiled", state.name));
  }
}

void Workspace::OnStateFailure(const Error& error) {
  is_checking_ = false;
  if (std::exchange(is_down_, true)) return;
  Warn(fmt::format("{}. Hints appear once that is fixed", error.what()));
  findings_version_.clear();
  SetFindings({}, error.what());
  needs_refresh_ |= state_.has_value();
  for (auto& [path, entry] : entries_) entry.is_editor_behind = true;
}

void Workspace::AskForNextFile() {
  const Entry* next = nullptr;
  for (const auto& [path, entry] : entries_) {
    if (entry.version == state_->version || Clock::now() < entry.next_attempt) continue;
    if (next == nullptr || entry.last_used > next->last_used) next = &entry;
  }
  if (next == nullptr) return;
  is_asking_for_file_ = true;
  const Path& path = next->document->path();
  AskInBackground(file_worker_, std::bind_front(&Questions::AskFile, &questions_, *state_, path.native()),
                  std::bind_front(&Workspace::OnReport, this, path, state_->version),
                  std::bind_front(&Workspace::OnReportFailure, this, path, state_->version));
}

void Workspace::OnReport(const Path& path, const std::string& version, FileReport report) {
  is_asking_for_file_ = false;
  const auto found = entries_.find(path);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  const bool has_changed = report != entry.document->report();
  const bool was_behind = std::exchange(entry.is_editor_behind, false);
  needs_refresh_ |= was_behind || (has_changed && !entry.version.empty());
  entry.version = version;
  entry.failed_attempts = 0;
  if (has_changed) entry.document->SetReport(std::move(report));
}

void Workspace::OnReportFailure(const Path& path, const std::string& version, const Error& error) {
  if (error.code() != ErrorCode::kUnavailable) {
    if (!is_down_ && state_->error.empty()) WarnOnce(error.what());
    OnReport(path, version, {});
    return;
  }
  // A file is being rewritten, or the daemon has gone, which the next check tells.
  is_asking_for_file_ = false;
  const auto found = entries_.find(path);
  if (found == entries_.end() || is_down_) return;
  found->second.next_attempt = Clock::now() + kRetryInterval;
  if (++found->second.failed_attempts >= kQuietAttempts && state_->error.empty()) WarnOnce(error.what());
}

void Workspace::AskForFindings() {
  if (findings_version_ == state_->version || Clock::now() < next_findings_attempt_) return;
  is_asking_for_findings_ = true;
  findings_version_ = state_->version;
  const auto finish = [this](std::vector<LineFinding> findings, std::string problem) {
    is_asking_for_findings_ = false;
    if (!is_down_) SetFindings(std::move(findings), std::move(problem));
  };
  AskInBackground(
      findings_worker_, std::bind_front(&Questions::AskFindings, &questions_, state_->name),
      [finish](std::vector<LineFinding> findings) { finish(std::move(findings), ""); },
      [this, finish](const Error& error) {
        if (error.code() == ErrorCode::kUnavailable) findings_version_.clear();
        next_findings_attempt_ = Clock::now() + kCheckInterval;
        finish({}, error.what());
      });
}

void Workspace::SetFindings(std::vector<LineFinding> findings, std::string problem) {
  findings_ = std::move(findings);
  problem_ = std::move(problem);
  has_overview_changed_ = true;
}

void Workspace::Warn(const std::string& message) {
  spdlog::warn("{}", message);
  // They pile up only before the editor has introduced itself.
  if (warnings_.size() < kMaxWarningsPerProfile) warnings_.push_back("memprofd: " + message);
}

void Workspace::WarnOnce(const std::string& message) {
  if (warned_.size() < kMaxWarningsPerProfile && warned_.insert(message).second) Warn(message);
}

}  // namespace memprofd::lsp
