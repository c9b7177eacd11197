#include "proto-json/openapi.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "proto-json/embedded_file.h"

namespace memprofd {

std::string_view OpenApiDocument() {
#include "embedded/openapi.inc"
  return kEmbeddedFiles[0].bytes;
}

std::vector<std::pair<std::string, std::string>> DocumentedParameters(const std::string& route) {
  using nlohmann::json;
  const json document = json::parse(OpenApiDocument());
  const auto resolved = [&](const json& node) {
    return node.contains("$ref") ? document.at(json::json_pointer(node["$ref"].get<std::string>().substr(1))) : node;
  };
  std::vector<std::pair<std::string, std::string>> parameters;
  for (const json& listed : document.at("paths").at(route).at("get").value("parameters", json::array())) {
    const json parameter = resolved(listed);
    if (parameter["in"] != "query") continue;
    std::string help = parameter.value("description", "");
    const auto choices = resolved(parameter["schema"]).value("enum", std::vector<std::string>());
    if (!choices.empty()) help += fmt::format(" One of {}.", fmt::join(choices, ", "));
    parameters.emplace_back(parameter["name"], std::move(help));
  }
  return parameters;
}

}  // namespace memprofd
