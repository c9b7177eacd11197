#include "server/http/listener.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>

#include "core/base/error.h"

namespace memprofd::http {
namespace {

namespace ip = boost::asio::ip;

ip::address Resolve(std::string name) {
  if (name.starts_with('[') && name.ends_with(']')) name = name.substr(1, name.size() - 2);
  boost::system::error_code error;
  if (const ip::address address = ip::make_address(name, error); !error) return address;
  boost::asio::io_context context;
  const auto found = ip::tcp::resolver(context).resolve(name, "0", error);
  if (error)
    Fail(ErrorCode::kBadRequest,
         "cannot listen on '{}': give an IP address or a name of this machine, and the port with --port", name);
  // Of a name with both kinds of address, such as localhost, every client reaches the IPv4 one.
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry.endpoint().address();
  }
  return found.begin()->endpoint().address();
}

std::string Authority(const ip::address& address, std::uint16_t port) {
  return address.is_v6() ? fmt::format("[{}]:{}", address.to_string(), port)
                         : fmt::format("{}:{}", address.to_string(), port);
}

[[noreturn]] void FailToListen(const ip::tcp::endpoint& endpoint, int error_number) {
  const std::string where = Authority(endpoint.address(), endpoint.port());
  if (error_number == EADDRINUSE) {
    Fail(ErrorCode::kSystem,
         "cannot listen on {}: port {} is already in use; pick another with --port, or a free one with --port 0", where,
         endpoint.port());
  }
  if (error_number == EADDRNOTAVAIL) {
    Fail(ErrorCode::kSystem, "cannot listen on {}: this machine has no such address; change --address", where);
  }
  if (error_number == EACCES) {
    Fail(ErrorCode::kSystem, "cannot listen on {}: permission denied; pick a port from 1024 up with --port", where);
  }
  throw Error::System("listen on", where, error_number);
}

}  // namespace

Listener Listen(const std::string& address, std::uint16_t port) {
  const ip::address host = Resolve(address);
  ip::tcp::endpoint endpoint(host, port);
  boost::asio::io_context context;
  ip::tcp::acceptor acceptor(context);
  try {
    acceptor.open(endpoint.protocol());
    acceptor.set_option(ip::tcp::acceptor::reuse_address(true));
    acceptor.set_option(ip::tcp::no_delay(true));  // Accepted sockets inherit it.
    if (host.is_v6()) acceptor.set_option(ip::v6_only(false));
    acceptor.bind(endpoint);
    acceptor.listen();
    endpoint = acceptor.local_endpoint();
  } catch (const boost::system::system_error& error) {
    FailToListen(endpoint, error.code().value());
  }
  return {
      .socket = Descriptor(acceptor.release()),
      .is_ipv6 = host.is_v6(),
      .is_loopback = host.is_loopback(),
      .url = "http://" + Authority(host, endpoint.port()),
      .local_url = "http://" + Authority(host.is_unspecified() ? ip::address_v4::loopback() : host, endpoint.port())};
}

}  // namespace memprofd::http
