#pragma once

#include <cstdint>
#include <string>

#include "core/file/descriptor.h"

namespace memprofd::http {

// A listening socket. It is apart from the server so that a port in use shows before any slow work is done.
struct Listener {
  Descriptor socket;
  bool is_ipv6 = false;
  bool is_loopback = false;
  std::string url;        // http://ADDRESS:PORT, with the port that was picked for 0.
  std::string local_url;  // The same, with loopback in place of "every address".
};

// Takes an IP address or a host name. Throws Error with the cause and the next step.
Listener Listen(const std::string& address, std::uint16_t port);

}  // namespace memprofd::http
