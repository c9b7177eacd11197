#include "server/cli/commands.h"

#include <csignal>
#include <cstdlib>
#include <thread>

#include "config/small_file.h"
#include "config/values.h"
#include "proto-json/request/target.h"
#include "server/cli/logging.h"
#include "server/lsp/editor.h"

namespace memprofd {
namespace {

// Only those that the user chose, so that a daemon's own defaults hold otherwise.
std::string ChosenThresholds(const LspOptions& options, const Settings& settings) {
  const Settings defaults;
  std::string parameters;
  const auto add = [&](std::string_view name, const char* flag, std::optional<double> value, bool is_default) {
    if (is_default && !options.is_given(flag)) return;
    parameters += fmt::format("&{}={}", name, value ? PercentEncode(fmt::format("{}", *value)) : "off");
  };
  add("cold_density", "--cold-density", settings.cold_density, settings.cold_density == defaults.cold_density);
  add("cold_lifetime", "--cold-lifetime", settings.cold_lifetime_s,
      settings.cold_lifetime_s == defaults.cold_lifetime_s);
  add("hot_density", "--hot-density", settings.hot_density, settings.hot_density == defaults.hot_density);
  add("temporary_lifetime", "--temporary-lifetime", settings.temporary_lifetime_s,
      settings.temporary_lifetime_s == defaults.temporary_lifetime_s);
  return parameters;
}

std::optional<Metric> ChosenMetric(const std::string& name) {
  if (name.empty()) return std::nullopt;
  return WithSubject("--metric", [&] { return config::ParseMetric(name); });
}

std::unique_ptr<lsp::Backend> ChooseBackend(const LspOptions& options, const Settings& settings,
                                            std::function<void()> on_reloaded) {
  if (options.server.empty()) {
    if (settings.profiles.empty()) {
      Fail(ErrorCode::kBadRequest, "name a profile, or a daemon as in 'memprofd lsp --server http://127.0.0.1:8080'");
    }
    return lsp::LocalBackend(settings, std::move(on_reloaded));
  }
  for (const char* name :
       {"PROFILE", "--binary", "--symbols", "--source-map", "--hide", "--optimized", "--compiler-report"}) {
    if (options.is_given(name)) Fail(ErrorCode::kBadRequest, "with --server, give {} to the daemon instead", name);
  }
  const std::string& token_file = options.token_file.empty() ? settings.token_file : options.token_file;
  return lsp::DaemonBackend(options.server, token_file.empty() ? "" : config::ReadToken(token_file));
}

// Building an index or resolving a host name may ignore a stop. There is nothing to save, so exit after a second.
void LimitTimeToExit(int status) {
  std::thread([status] {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    std::_Exit(status);
  }).detach();
}

}  // namespace

int RunLsp(const LspOptions& options, const Settings& settings) {
  std::signal(SIGPIPE, SIG_IGN);
  const lsp::Session::Options shown{settings.system_prefixes, ChosenMetric(options.metric), !options.omits_diagnostics};
  QueueLogLines();
  lsp::Editor editor;
  std::function<void()> on_reloaded;  // Runs on this thread, and only while the workspace exists.
  const auto backend = ChooseBackend(options, settings, [&] { editor.Post([&] { on_reloaded(); }); });
  const lsp::Questions questions(*backend, options.profile, ChosenThresholds(options, settings));
  lsp::Workspace workspace(questions, std::bind_front(&lsp::Editor::Post, &editor));
  on_reloaded = [&] { workspace.CheckProfileNow(); };
  lsp::Session session(workspace, shown, std::bind_front(&lsp::Editor::Send, &editor));
  const int status = editor.Serve(session);
  // Run without an editor, it fails as other commands do if a profile cannot be opened.
  if (!session.has_started() && options.server.empty()) questions.AskState({});
  LimitTimeToExit(status);
  return status;
}

}  // namespace memprofd
