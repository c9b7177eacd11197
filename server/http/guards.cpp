#include "server/http/guards.h"

#include <algorithm>

#include "core/base/text.h"

namespace memprofd::http {
namespace {

using beast_http::field;
using beast_http::verb;
using boost::beast::iequals;

constexpr const char* kAllowedMethods = "GET, HEAD, OPTIONS";

// Without the port and a final dot.
std::string_view HostName(std::string_view host) {
  host = host.substr(0, host.find(':', host.starts_with('[') ? host.find(']') : 0));
  if (host.ends_with('.')) host.remove_suffix(1);
  return host;
}

// DNS rebinding needs a name that someone else can resolve, and no top-level domain is all digits.
bool IsAddressOrLocalhost(std::string_view name) {
  if (std::ranges::all_of(name, [](char letter) { return letter == '.' || (letter >= '0' && letter <= '9'); })) {
    return true;
  }
  if (name.starts_with('[') && name.ends_with(']')) return name.find(':') != std::string_view::npos;
  return iequals(name.substr(name.rfind('.') + 1), "localhost");
}

bool IsAllowedHost(std::string_view name, const Access& access) {
  return IsAddressOrLocalhost(name) || std::ranges::any_of(access.hosts, [name](const std::string& allowed) {
           return allowed == "*" || iequals(name, HostName(allowed));
         });
}

// The time that this takes depends on the length of `given` alone.
bool EqualsSecret(std::string_view given, std::string_view secret) {
  volatile unsigned difference = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < given.size(); ++i) {
    difference = difference | static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

bool HasToken(std::string_view authorization, std::string_view token) {
  const std::string_view scheme = authorization.substr(0, authorization.find(' '));
  return iequals(scheme, "Bearer") && EqualsSecret(Trimmed(authorization.substr(scheme.size())), token);
}

Response OptionsResponse(const RequestHead& request, const Access& access) {
  if (!IsAllowedOrigin(request, access)) return {.status = 204, .headers = {{"Allow", kAllowedMethods}}};
  const std::string asked = request.fields[field::access_control_request_headers];
  return {.status = 204,
          .headers = {{"Allow", kAllowedMethods},
                      {"Access-Control-Allow-Methods", kAllowedMethods},
                      {"Access-Control-Allow-Headers", asked.empty() ? "Authorization, If-None-Match" : asked},
                      {"Access-Control-Allow-Private-Network", "true"},
                      {"Access-Control-Max-Age", "600"}}};
}

}  // namespace

std::optional<Response> Intercept(const RequestHead& request, const Access& access, const Service& service) {
  const beast_http::request_header<>& fields = request.fields;
  if (const std::string_view name = HostName(fields[field::host]); !IsAllowedHost(name, access)) {
    return ProblemResponse(problems::kForbiddenHost,
                           fmt::format("the host name '{0}' is not allowed; if it is yours, start memprofd with "
                                       "--allow-host {0} (the setting allow_host)",
                                       name));
  }
  if (fields.method() == verb::options) return OptionsResponse(request, access);
  if (fields.method() != verb::get && fields.method() != verb::head) {
    const std::string detail = fmt::format("{} is not allowed; the server is read-only, so use GET or HEAD",
                                           std::string_view(fields.method_string()));
    return ProblemResponse(problems::kMethodNotAllowed, detail, {{"Allow", kAllowedMethods}});
  }
  if (access.token.empty() || HasToken(fields[field::authorization], access.token) ||
      service.IsPublic(fields.target())) {
    return std::nullopt;
  }
  const std::string detail = fmt::format(
      "the token is {}; send the header 'Authorization: Bearer TOKEN' with the text of the server's token file",
      fields[field::authorization].empty() ? "missing" : "wrong");
  return ProblemResponse(problems::kUnauthorized, detail, {{"WWW-Authenticate", "Bearer realm=\"memprofd\""}});
}

bool IsAllowedOrigin(const RequestHead& request, const Access& access) {
  return std::ranges::any_of(access.origins, [&request](const std::string& allowed) {
    const std::string_view origin = request.fields[field::origin];
    return !origin.empty() && (allowed == "*" || iequals(origin, allowed));
  });
}

}  // namespace memprofd::http
