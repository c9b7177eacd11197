#include "server/cli/lsp_command.h"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <thread>

#include "config/small_file.h"
#include "proto-json/request/target.h"
#include "server/lsp/session.h"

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
  return parameters;
}

std::unique_ptr<lsp::Backend> ChooseBackend(const LspOptions& options, const Settings& settings,
                                            std::function<void()> on_reloaded) {
  if (options.server.empty()) {
    if (settings.profiles.empty()) {
      Fail(ErrorCode::kBadRequest, "name a profile, or a daemon as in 'memprofd lsp --server http://127.0.0.1:8080'");
    }
    return lsp::LocalBackend(settings, std::move(on_reloaded));
  }
  for (const char* name : {"PROFILE", "--binary", "--symbols", "--source-map"}) {
    if (options.is_given(name)) Fail(ErrorCode::kBadRequest, "with --server, give {} to the daemon instead", name);
  }
  const std::string& token_file = options.token_file.empty() ? settings.token_file : options.token_file;
  return lsp::DaemonBackend(options.server, token_file.empty() ? "" : config::ReadToken(token_file));
}

// An editor that has gone is noticed at the end of the input.
void SendToEditor(const std::string& body) {
  const std::string message = lsp::WithHeader(body);
  for (std::string_view rest = message; !rest.empty();) {
    pollfd output{.fd = STDOUT_FILENO, .events = POLLOUT};
    poll(&output, 1, -1);  // The editor may have made the pipe non-blocking.
    const ssize_t written = write(STDOUT_FILENO, rest.data(), rest.size());
    if (written < 0 && errno != EINTR && errno != EAGAIN) return;
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

void ReadFromEditor(lsp::MessageReader& reader, lsp::Session& session) {
  std::array<char, 64 << 10> bytes;
  const ssize_t size = read(STDIN_FILENO, bytes.data(), bytes.size());
  if (size <= 0) {
    if (size == 0 || (errno != EINTR && errno != EAGAIN)) session.End(0);
    return;
  }
  reader.Append({bytes.data(), static_cast<std::size_t>(size)});
  while (session.wants_input()) {
    const std::optional<lsp::Incoming> message = reader.Next();
    if (!message) return;
    session.Receive(*message);
  }
}

int ServeEditor(lsp::Session& session, lsp::Mailbox& mailbox) {
  lsp::MessageReader reader;
  while (true) {
    const lsp::Clock::time_point next = session.Advance();
    if (const std::optional<int> status = session.exit_status()) return *status;
    const auto wait = std::chrono::ceil<std::chrono::milliseconds>(next - lsp::Clock::now());
    std::array<pollfd, 2> events{{{.fd = session.wants_input() ? STDIN_FILENO : -1, .events = POLLIN},
                                  {.fd = mailbox.descriptor(), .events = POLLIN}}};
    poll(events.data(), events.size(), static_cast<int>(std::max<std::int64_t>(wait.count(), 0)));
    mailbox.RunAll();
    if (events[0].revents != 0) ReadFromEditor(reader, session);
  }
}

// Building an index and resolving a host name cannot be cut short everywhere, and there is nothing to save.
void LimitTimeToExit(int status) {
  std::thread([status] {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    std::_Exit(status);
  }).detach();
}

}  // namespace

int RunLsp(const LspOptions& options, const Settings& settings) {
  std::signal(SIGPIPE, SIG_IGN);
  lsp::Mailbox mailbox;
  std::function<void()> on_reloaded;  // Runs on this thread, and only while the workspace exists.
  const auto backend = ChooseBackend(options, settings, [&] { mailbox.Post([&] { on_reloaded(); }); });
  const lsp::Questions questions(*backend, options.profile, ChosenThresholds(options, settings));
  lsp::Workspace workspace(questions, mailbox);
  on_reloaded = [&] { workspace.CheckProfileNow(); };
  lsp::Session session(workspace, settings.system_prefixes, SendToEditor);
  const int status = ServeEditor(session, mailbox);
  // Run without an editor, it fails as other commands do if a profile cannot be opened.
  if (!session.has_started() && options.server.empty()) questions.AskState({});
  LimitTimeToExit(status);
  return status;
}

}  // namespace memprofd
