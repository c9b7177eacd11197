#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "server/http/exchange.h"

namespace memprofd::http {

// Who is let in. "*" in a list allows all.
struct Access {
  std::vector<std::string> hosts;  // Beside localhost and IP addresses.
  std::vector<std::string> origins;
  std::string token;  // Empty for none.
};

// docs/configuration.md describes these under the settings that they come from.
struct ServerOptions {
  Access access;
  std::size_t threads = 0;
  std::size_t max_connections = 0;
  std::size_t max_header_bytes = 0;
  std::chrono::milliseconds idle_timeout{};
  std::chrono::milliseconds client_timeout{};
  std::function<void(const Exchange&)> on_exchange;  // Optional. Called on I/O threads.
};

}  // namespace memprofd::http
