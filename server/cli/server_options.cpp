#include "server/cli/server_options.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>

#include "config/small_file.h"
#include "server/cli/logging.h"

namespace memprofd {
namespace {

// More than this cannot be kept busy by one acceptor, and each takes descriptors.
constexpr int kMaxDefaultThreads = 16;

int ProcessorCount() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : kMaxDefaultThreads;
}

// Connections get three quarters of the descriptors, so that profiles can still be opened under load.
std::size_t DescriptorsForConnections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{.rlim_cur = limit.rlim_max, .rlim_max = limit.rlim_max};
  return (setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised : limit).rlim_cur / 4 * 3;
}

}  // namespace

http::ServerOptions ServerOptionsFor(const Settings& settings) {
  http::ServerOptions options{
      .access = {.hosts = settings.allowed_hosts,
                 .origins = settings.allowed_origins,
                 .token = settings.token_file.empty() ? "" : config::ReadToken(settings.token_file)},
      .threads = settings.threads != 0 ? settings.threads
                                       : static_cast<std::size_t>(std::min(ProcessorCount(), kMaxDefaultThreads)),
      .max_connections = std::min<std::size_t>(settings.max_connections, DescriptorsForConnections()),
      .max_header_bytes = settings.max_header_bytes,
      .idle_timeout = settings.idle_timeout,
      .client_timeout = settings.client_timeout,
      .on_exchange = settings.access_log ? LogExchange : nullptr};
  options.access.hosts.push_back(settings.address);
  return options;
}

}  // namespace memprofd
