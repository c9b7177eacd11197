#include "server/cli/commands.h"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <optional>

#include "core/base/text.h"
#include "core/file/descriptor.h"
#include "server/api/api.h"
#include "server/catalog/catalog.h"
#include "server/cli/logging.h"
#include "server/cli/server_options.h"
#include "server/cli/signals.h"
#include "server/cli/terminal_progress.h"
#include "server/http/server.h"

namespace memprofd {
namespace {

// How long after the shutdown timeout the process ends even if some work has not noticed that it should.
constexpr std::chrono::seconds kTimeToCancel{3};

// The shell reads the token, which keeps it out of the log. `tr` drops line ends and a byte-order mark, as we do.
std::string TokenHeader(const std::string& token, const std::string& token_file) {
  if (token.empty()) return "";
  const bool is_ascii = std::ranges::all_of(token, [](unsigned char byte) { return byte < 0x80; });
  return fmt::format("-H \"Authorization: Bearer $(tr {} < {})\" ", is_ascii ? "-cd ' -~'" : R"(-d '\r\n')",
                     ShellQuoted(token_file));
}

// A target that has an answer for the default profile.
std::string ExampleTarget(const Catalog& catalog) {
  const std::shared_ptr<const Generation> generation = catalog.Peek("");
  if (generation == nullptr) return "/profiles";
  try {
    return generation->profile().reader().FindRecord(GuidOf("main")) ? "/record/main" : "/summary";
  } catch (const Error&) {
    return "/profiles";
  }
}

std::string CurlLine(const std::string& url, const std::string& header) {
  const bool is_plain = url.find_first_of("?&[]{}()<>*!$;' ") == std::string::npos;
  return fmt::format("curl {}{}", header, is_plain ? url : ShellQuoted(url));
}

// Sends a state such as "READY=1" to the socket in NOTIFY_SOCKET, if that is set.
// The protocol is one datagram, which is not worth a dependency on libsystemd.
void NotifySystemd(std::string_view state) {
  const char* variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view path = variable == nullptr ? "" : variable;
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() > sizeof address.sun_path) return;
  path.copy(address.sun_path, path.size());
  if (path.front() == '@') address.sun_path[0] = '\0';  // The abstract namespace.
  const Descriptor datagrams(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(datagrams.get(), state.data(), state.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path.size()));
}

void Serve(const Settings& settings, Signals& signals) {
  http::ServerOptions options = ServerOptionsFor(settings);
  http::Listener listener = http::Listen(settings.address, settings.port);
  // A signal cancels loading only during the start. Later, requests under way may be waiting for it.
  std::stop_source start;
  std::optional<std::stop_callback<std::function<void()>>> on_signal;
  on_signal.emplace(signals.stop_token(), [&start] { start.request_stop(); });
  Catalog catalog(settings, {TerminalProgress().report, start.get_token()});
  on_signal.reset();
  Api api(catalog, settings, {.dropped_log_lines = DroppedLogLines});

  const std::string listening = "memprofd is listening on " + listener.url;
  const std::string example = "Try: " + CurlLine(listener.local_url + ExampleTarget(catalog),
                                                 TokenHeader(options.access.token, settings.token_file));
  const bool is_open_to_others = !listener.is_loopback && options.access.token.empty();
  http::Server server(std::move(listener), options, api);
  Announce(listening);
  Announce(example);
  if (is_open_to_others) {
    spdlog::warn(
        "listening beyond loopback without a token, so anyone who reaches the port can read the profiles; set "
        "--token-file");
  }
  catalog.FollowNewest();
  catalog.Watch();
  NotifySystemd("READY=1");

  while (signals.AwaitReload()) {
    NotifySystemd("RELOADING=1");
    catalog.RequestReload([] { NotifySystemd("READY=1"); });
  }
  NotifySystemd("STOPPING=1");
  spdlog::info("stopping");
  server.Drain(settings.shutdown_timeout);
  catalog.Stop();  // Jobs may be waiting for its work, and the server is about to wait for them.
}

}  // namespace

void RunServe(const Settings& settings) {
  // By default, glibc raises both thresholds after one large answer, and then keeps up to 64 MiB for each thread.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 2 << 20);
  Signals signals(settings.shutdown_timeout + kTimeToCancel);
  QueueLogLines();
  try {
    Serve(settings, signals);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kCancelled) throw;  // A stop during a slow start is no failure.
  }
}

}  // namespace memprofd
