#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/base/worker_pool.h"
#include "server/lsp/document.h"
#include "server/lsp/questions.h"
#include "server/lsp/wording.h"

namespace memprofd::lsp {

using Clock = std::chrono::steady_clock;

// The contexts through one line, on their way. Dropping it cancels a question that has not been asked yet.
struct ContextsAnswer {
  bool is_done = false;
  std::optional<std::vector<ContextReport>> contexts;
};

// The editor's documents, with figures that are kept current in the background. No call waits.
class Workspace {
 public:
  // Brings a function from a worker to the thread that uses the workspace.
  using Post = std::function<void(std::function<void()>)>;

  Workspace(const Questions& questions, Post post) : questions_(questions), post_(std::move(post)) {}
  ~Workspace() { ending_.request_stop(); }

  void set_root(Path root) { root_ = std::move(root); }

  void Open(const Path& path, std::string text);
  void Close(const Path& path);
  // Null unless it is open.
  Document* FindOpen(const Path& path);
  // An open document, or else the file as it is on disk, or null.
  Document* Load(const Path& path);

  // Whether the document's figures are on their way, and whether it has any to show.
  bool IsWaiting(const Document& document) const;
  bool HasFigures(const Document& document) const;
  // Notes that the editor got an empty answer, so that it is told to ask again when the figures arrive.
  void NoteUnanswered(const Document& document) { entries_.at(document.path()).is_editor_behind = true; }

  std::shared_ptr<const ContextsAnswer> AskContexts(const FileReport& report, std::size_t line,
                                                    std::optional<Metric> sort);
  std::optional<Link> Locate(const CallFrame& frame, const Document& from);

  // Findings take a pass over the whole profile, so they are asked for only after this.
  void WantFindings() { wants_findings_ = true; }
  const std::vector<LineFinding>& findings() const { return findings_; }
  // Null while there is no profile to show.
  const ProfileState* profile() const { return state_ && !is_down_ ? &*state_ : nullptr; }
  // Why there is no profile, or no findings.
  const std::string& problem() const { return problem_; }

  // Starts the work that is due, and says when to call again at the latest.
  Clock::time_point Advance();
  void CheckProfileNow() { next_check_ = {}; }

  // What has come up for the editor since the last call.
  std::vector<std::string> TakeWarnings() { return std::exchange(warnings_, {}); }
  bool TakeNeedForRefresh() { return std::exchange(needs_refresh_, false); }
  // Whether the profiles, the findings or the problem have changed.
  bool TakeOverviewChange() { return std::exchange(has_overview_changed_, false); }
  // Calls `visit(path, document)` for those that have changed, or all. The document is null if it is not open.
  void VisitChanged(bool visits_all, const std::function<void(const Path&, Document*)>& visit);

 private:
  struct Entry {
    std::unique_ptr<Document> document;
    bool is_open = false;
    Clock::time_point last_used;
    std::string version;  // Of the profile that its report is from.
    Clock::time_point next_attempt;
    int failed_attempts = 0;
    bool is_editor_behind = false;
  };

  // Runs `ask` on the worker, and then `on_answer` or `on_failure` on the workspace's own thread.
  template <typename Ask, typename OnAnswer, typename OnFailure>
  void AskInBackground(WorkerPool& worker, const Ask& ask, const OnAnswer& on_answer, const OnFailure& on_failure);
  Entry& Put(const Path& path, std::string text);
  void ForgetOldestClosed();
  void OnState(const ProfileState& state);
  void OnStateFailure(const Error& error);
  void AskForNextFile();
  void OnReport(const Path& path, const std::string& version, FileReport report);
  void OnReportFailure(const Path& path, const std::string& version, const Error& error);
  void AskForFindings();
  void SetFindings(std::vector<LineFinding> findings, std::string problem);
  void Warn(const std::string& message);
  void WarnOnce(const std::string& message);

  const Questions& questions_;
  const Post post_;
  Path root_;
  // Closed ones stay for a while: their baseline is the only record of the text before saved edits.
  std::map<Path, Entry> entries_;

  std::optional<ProfileState> state_;
  bool is_down_ = false;
  std::set<std::string> warned_;  // Warnings about the present profile.
  std::vector<std::string> warnings_;
  bool needs_refresh_ = false;

  bool wants_findings_ = false;
  bool is_asking_for_findings_ = false;
  std::string findings_version_;  // Of the profile that they were last asked of.
  Clock::time_point next_findings_attempt_;
  std::vector<LineFinding> findings_;
  std::string problem_;
  bool has_overview_changed_ = false;

  Clock::time_point next_check_;
  bool is_checking_ = false;
  bool is_asking_for_file_ = false;
  std::size_t context_questions_ = 0;

  std::stop_source ending_;
  // One for each kind of question, so that a slow one holds up no other kind.
  WorkerPool state_worker_{"lsp-state", 1};
  WorkerPool file_worker_{"lsp-file", 1};
  WorkerPool findings_worker_{"lsp-findings", 1};
  WorkerPool context_worker_{"lsp-contexts", 1};
};

}  // namespace memprofd::lsp
