#pragma once

#include <optional>

#include "server/http/message.h"
#include "server/http/options.h"
#include "server/http/request_head.h"

namespace memprofd::http {

// The answer to a request that must not reach the service: a refusal, or that to OPTIONS.
std::optional<Response> Intercept(const RequestHead& request, const Access& access, const Service& service);

bool IsAllowedOrigin(const RequestHead& request, const Access& access);

}  // namespace memprofd::http
