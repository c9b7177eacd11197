#pragma once

#include <boost/beast/http/buffer_body.hpp>
#include <string>

#include "server/http/options.h"
#include "server/http/request_head.h"

namespace memprofd::http {

using ResponseMessage = beast_http::response<beast_http::buffer_body>;

// The status and the headers. The body is lent to it piece by piece.
ResponseMessage MessageFor(const RequestHead& request, const Response& response, const Access& access);

// The same as text, for an answer that is sent whole.
std::string HeadText(const RequestHead& request, const Response& response, const Access& access);

}  // namespace memprofd::http
