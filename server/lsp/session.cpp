#include "server/lsp/session.h"

#include <spdlog/spdlog.h>

#include "server/lsp/json_access.h"

namespace memprofd::lsp {
namespace {

constexpr int kParseError = -32700;
constexpr int kInvalidRequest = -32600;
constexpr int kMethodNotFound = -32601;
constexpr int kInvalidParams = -32602;
constexpr int kInternalError = -32603;
constexpr int kServerNotInitialized = -32002;
constexpr int kRequestCancelled = -32800;

constexpr int kWarningMessage = 2;
constexpr int kInfoMessage = 3;
constexpr int kIncrementalSync = 2;

// An editor that cannot be told to ask again is better served by a late answer than by an empty one.
constexpr std::chrono::seconds kShortWait{2};
constexpr std::chrono::seconds kLongWait{8};
constexpr std::size_t kMaxWaitingRequests = 256;

std::string Dump(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

// "null" unless it can be an id.
std::string IdText(const Json& id) { return id.is_string() || id.is_number() ? Dump(id) : "null"; }

}  // namespace

void Session::Receive(const Incoming& incoming) {
  if (!incoming.problem.empty()) return SendError("null", kParseError, incoming.problem);
  if (!IsWithinJsonLimit(incoming.body)) {
    return SendError("null", kParseError, fmt::format("a message may hold {} values", kMaxJsonValues));
  }
  const Json message = Json::parse(incoming.body, nullptr, false);
  if (message.is_discarded()) return SendError("null", kParseError, "the message is not JSON in UTF-8");
  const Json& method = Dig(message, "method");
  if (method.is_null() && (message.contains("result") || message.contains("error"))) return;  // After a refresh.
  const std::string id = IdText(Dig(message, "id"));
  const bool is_request = message.contains("id");
  if (!method.is_string() || (is_request && id == "null")) {
    return SendError(id, kInvalidRequest, "a message is an object with a method; an id is a number or a string");
  }
  try {
    if (is_request) {
      OnRequest(id, TextOrEmpty(method), Dig(message, "params"));
    } else {
      OnNotification(TextOrEmpty(method), Dig(message, "params"));
    }
  } catch (const Error& error) {
    spdlog::warn("{}: {}", InertText(TextOrEmpty(method)), error.what());
    if (is_request) SendError(id, kInvalidParams, error.what());
  }
}

void Session::OnRequest(const std::string& id, const std::string& method, const Json& params) {
  if (phase_ == Phase::kShutDown) {
    SendError(id, kInvalidRequest, "the server has shut down");
  } else if (method == "initialize" && phase_ == Phase::kNew) {
    SendResult(id, Initialize(params));
  } else if (method == "initialize") {
    SendError(id, kInvalidRequest, "the server is initialized already");
  } else if (phase_ == Phase::kNew) {
    SendError(id, kServerNotInitialized, "send initialize first");
  } else if (method == "shutdown") {
    ShutDown(id);
  } else if (method == "textDocument/inlayHint") {
    Answer(id, PlanInlayHints(workspace_, params, hover_style_.metric), can_refresh_hints_);
  } else if (method == "textDocument/codeLens") {
    Answer(id, PlanCodeLenses(workspace_, params, hover_style_.metric), can_refresh_lenses_);
  } else if (method == "textDocument/hover") {
    Answer(id, PlanHover(workspace_, params, hover_style_), false);
  } else if (method == "memprofd/place") {
    Answer(id, PlanPlace(workspace_, params), false);
  } else if (method == "memprofd/function") {
    Answer(id, PlanFunction(workspace_, params), false);
  } else if (method == "workspace/executeCommand") {
    ExecuteCommand(params);
    SendResult(id, nullptr);
  } else {
    SendError(id, kMethodNotFound, fmt::format("memprofd has no method '{}'", InertText(method)));
  }
}

void Session::OnNotification(const std::string& method, const Json& params) {
  if (method == "exit") return End(phase_ == Phase::kShutDown ? 0 : 1);
  if (phase_ != Phase::kRunning) return;
  if (method == "initialized" && wants_overview_) {
    Notify("memprofd/overview", OverviewJson(workspace_));  // The editor may have missed an earlier one.
  } else if (method == "textDocument/didOpen") {
    OpenDocument(workspace_, params);
  } else if (method == "textDocument/didChange") {
    ChangeDocument(workspace_, params);
  } else if (method == "textDocument/didClose") {
    CloseDocument(workspace_, params);
  } else if (method == "$/cancelRequest") {
    const auto request = std::ranges::find(waiting_, IdText(Dig(params, "id")), &Waiting::id);
    if (request == waiting_.end()) return;
    SendError(request->id, kRequestCancelled, "the request was cancelled");
    waiting_.erase(request);
  }
}

Json Session::Initialize(const Json& params) {
  const Json& client = Dig(params, "capabilities");
  can_refresh_hints_ = IsTrue(Dig(client, "workspace", "inlayHint", "refreshSupport"));
  can_refresh_lenses_ = IsTrue(Dig(client, "workspace", "codeLens", "refreshSupport"));
  hover_style_.is_markdown = HasText(Dig(client, "textDocument", "hover", "contentFormat"), "markdown");
  has_diagnostics_ = has_diagnostics_ && Dig(client, "textDocument", "publishDiagnostics").is_object();
  wants_overview_ = IsTrue(Dig(params, "initializationOptions", "overview"));
  if (has_diagnostics_ || wants_overview_) workspace_.WantFindings();
  workspace_.set_root(PathOfUri(TextOrEmpty(Dig(params, "rootUri"))));
  phase_ = Phase::kRunning;
  const Json capabilities = {{"textDocumentSync", {{"openClose", true}, {"change", kIncrementalSync}}},
                             {"inlayHintProvider", true},
                             {"codeLensProvider", {{"resolveProvider", false}}},
                             {"hoverProvider", true},
                             {"executeCommandProvider", {{"commands", Json::array({kShowCommand})}}}};
  return {{"capabilities", capabilities}, {"serverInfo", {{"name", "memprofd"}, {"version", MEMPROFD_VERSION}}}};
}

// Its answer comes after those of earlier requests.
void Session::ShutDown(const std::string& id) {
  phase_ = Phase::kShutDown;
  Answer(
      id,
      [this, id](bool is_late) {
        return is_late || waiting_.empty() || waiting_.front().id == id ? std::make_optional<Json>() : std::nullopt;
      },
      true);
  ShortenDeadlines();
}

void Session::ExecuteCommand(const Json& params) {
  const Json& arguments = Dig(params, "arguments");
  if (TextOrEmpty(Dig(params, "command")) != kShowCommand || !arguments.is_array() || arguments.empty()) {
    Fail(ErrorCode::kBadRequest, "the only command is {}, with the arguments that a code lens gives", kShowCommand);
  }
  ShowMessage(kInfoMessage, TextOrEmpty(arguments.front()));
}

void Session::Answer(const std::string& id, Attempt attempt, bool can_refresh) {
  Waiting request{id, std::move(attempt), Clock::now() + (can_refresh ? kShortWait : kLongWait)};
  if (!TryAnswer(request, waiting_.size() >= kMaxWaitingRequests)) waiting_.push_back(std::move(request));
}

bool Session::TryAnswer(const Waiting& request, bool is_late) {
  try {
    const std::optional<Json> result = request.attempt(is_late);
    if (result) SendResult(request.id, *result);
    return result.has_value();
  } catch (const std::exception& error) {
    SendError(request.id, kInternalError, error.what());
    return true;
  }
}

void Session::ShortenDeadlines() {
  for (Waiting& request : waiting_) request.deadline = std::min(request.deadline, Clock::now() + kShortWait);
}

void Session::End(int status) {
  exit_status_ = status;
  ShortenDeadlines();
}

Clock::time_point Session::Advance() {
  Clock::time_point next = Clock::time_point::max();
  for (auto request = waiting_.begin(); request != waiting_.end();) {
    if (TryAnswer(*request, Clock::now() >= request->deadline)) {
      request = waiting_.erase(request);
    } else {
      next = std::min(next, request++->deadline);
    }
  }
  if (phase_ == Phase::kRunning) {
    for (const std::string& warning : workspace_.TakeWarnings()) ShowMessage(kWarningMessage, warning);
    PublishFindings();
    if (workspace_.TakeNeedForRefresh()) {
      if (can_refresh_hints_) RequestRefresh("workspace/inlayHint/refresh");
      if (can_refresh_lenses_) RequestRefresh("workspace/codeLens/refresh");
    }
  }
  return std::min(next, workspace_.Advance());
}

void Session::PublishFindings() {
  const bool has_overview_changed = workspace_.TakeOverviewChange();
  if (has_overview_changed && wants_overview_) Notify("memprofd/overview", OverviewJson(workspace_));
  if (!has_diagnostics_) return;
  workspace_.VisitChanged(has_overview_changed, [&](const Path& path, Document* document) {
    const Json diagnostics = document != nullptr ? DiagnosticsJson(workspace_, *document) : Json::array();
    const std::string text = diagnostics.empty() ? "" : Dump(diagnostics);
    if (std::exchange(published_[path], text) != text) {
      Notify("textDocument/publishDiagnostics", {{"uri", UriOfPath(path)}, {"diagnostics", diagnostics}});
    }
    if (text.empty()) published_.erase(path);
  });
}

void Session::SendResult(const std::string& id, const Json& result) {
  send_(fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", id, Dump(result)));
}

void Session::SendError(const std::string& id, int code, const std::string& message) {
  send_(fmt::format(R"({{"jsonrpc":"2.0","id":{},"error":{}}})", id, Dump({{"code", code}, {"message", message}})));
}

void Session::Notify(std::string_view method, const Json& params) {
  send_(Dump({{"jsonrpc", "2.0"}, {"method", method}, {"params", params}}));
}

void Session::ShowMessage(int type, const std::string& message) {
  Notify("window/showMessage", {{"type", type}, {"message", InertText(message)}});
}

void Session::RequestRefresh(std::string_view method) {
  send_(Dump({{"jsonrpc", "2.0"}, {"id", ++requests_sent_}, {"method", method}}));
}

}  // namespace memprofd::lsp
