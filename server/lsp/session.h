#pragma once

#include <functional>
#include <list>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "server/lsp/features.h"
#include "server/lsp/framing.h"

namespace memprofd::lsp {

// The protocol: JSON-RPC messages in and out. A request whose figures have not arrived is set aside for a few
// seconds at most, and holds up no other.
class Session {
 public:
  using Send = std::function<void(const std::string& body)>;

  struct Options {
    std::vector<std::string> system_prefixes;
    std::optional<Metric> metric;
    bool has_diagnostics = true;
  };

  Session(Workspace& workspace, Options options, Send send)
      : workspace_(workspace),
        hover_style_{.metric = options.metric, .system_prefixes = std::move(options.system_prefixes)},
        send_(std::move(send)),
        has_diagnostics_(options.has_diagnostics) {}

  void Receive(const Incoming& incoming);
  // Ends the session with this status, once every request has its answer.
  void End(int status);
  // Sends what has become ready, and says when to call again at the latest.
  Clock::time_point Advance();

  bool has_started() const { return phase_ != Phase::kNew; }
  bool wants_input() const { return !exit_status_; }
  std::optional<int> exit_status() const { return waiting_.empty() ? exit_status_ : std::nullopt; }

 private:
  enum class Phase { kNew, kRunning, kShutDown };

  // A request that has been set aside.
  struct Waiting {
    std::string id;  // As JSON text.
    Attempt attempt;
    Clock::time_point deadline;
  };

  void OnRequest(const std::string& id, const std::string& method, const nlohmann::json& params);
  void OnNotification(const std::string& method, const nlohmann::json& params);
  nlohmann::json Initialize(const nlohmann::json& params);
  void ShutDown(const std::string& id);
  void ExecuteCommand(const nlohmann::json& params);
  void Answer(const std::string& id, Attempt attempt, bool can_refresh);
  bool TryAnswer(const Waiting& request, bool is_late);
  void ShortenDeadlines();
  void PublishFindings();

  void SendResult(const std::string& id, const nlohmann::json& result);
  void SendError(const std::string& id, int code, const std::string& message);
  void Notify(std::string_view method, const nlohmann::json& params);
  void ShowMessage(int type, const std::string& message);
  void RequestRefresh(std::string_view method);

  Workspace& workspace_;
  HoverStyle hover_style_;
  const Send send_;
  bool has_diagnostics_;
  bool wants_overview_ = false;
  std::map<Path, std::string> published_;  // The diagnostics that the editor has, where it has any.
  Phase phase_ = Phase::kNew;
  bool can_refresh_hints_ = false;
  bool can_refresh_lenses_ = false;
  std::uint64_t requests_sent_ = 0;
  std::list<Waiting> waiting_;
  std::optional<int> exit_status_;
};

}  // namespace memprofd::lsp
