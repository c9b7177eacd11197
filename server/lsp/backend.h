#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "config/settings.h"

namespace memprofd::lsp {

struct Reply {
  unsigned status = 0;
  std::string body;
};

// Where the routes are: in a daemon, or in this process. Safe from any thread.
class Backend {
 public:
  virtual ~Backend() = default;

  // Throws if there is no answer at all. `timeout` bounds waiting for a network, not work in this process.
  // A stop is permanent, since it also cancels the loading that other questions share.
  virtual Reply Ask(const std::string& target, std::chrono::seconds timeout, const std::stop_token& stop) = 0;
};

// `url` is http://HOST[:PORT][/PREFIX]; anything else is kBadRequest. The token may be empty.
std::unique_ptr<Backend> DaemonBackend(const std::string& url, std::string token);

// Opens the profiles at the first question, and at later ones for as long as that fails. `on_reloaded` is called
// from another thread.
std::unique_ptr<Backend> LocalBackend(Settings settings, std::function<void()> on_reloaded);

}  // namespace memprofd::lsp
