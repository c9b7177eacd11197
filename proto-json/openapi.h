#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace memprofd {

// The bytes of openapi.json, which the build embeds.
std::string_view OpenApiDocument();

// The name and the help of each of a route's query parameters, with its choices if it has a list of them.
std::vector<std::pair<std::string, std::string>> DocumentedParameters(const std::string& route);

}  // namespace memprofd
