#pragma once

#include <chrono>
#include <memory>

#include "server/http/listener.h"
#include "server/http/message.h"
#include "server/http/options.h"

namespace memprofd::http {

// Serves from its construction, on threads of its own. The service has to outlive it.
class Server {
 public:
  Server(Listener listener, const ServerOptions& options, Service& service);
  // Closes the remaining connections, and waits for the workers to notice their stop tokens.
  ~Server();

  // Takes no more requests, and waits this long at most for those under way.
  void Drain(std::chrono::milliseconds timeout);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace memprofd::http
