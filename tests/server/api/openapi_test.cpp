#include "proto-json/openapi.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "server/api/route.h"

namespace memprofd {
namespace {

using NameSet = std::set<std::string>;

NameSet ParametersIn(const nlohmann::json& document, const nlohmann::json& operation, const char* place) {
  NameSet names;
  for (nlohmann::json parameter : operation.value("parameters", nlohmann::json::array())) {
    if (parameter.contains("$ref")) {
      parameter = document.at(nlohmann::json::json_pointer(parameter["$ref"].get<std::string>().substr(1)));
    }
    if (parameter["in"] == place) names.insert(parameter["name"].get<std::string>());
  }
  return names;
}

TEST(OpenApi, HasExactlyTheRoutesAndTheirParameters) {
  const nlohmann::json document = nlohmann::json::parse(OpenApiDocument());
  EXPECT_EQ(document["paths"].size(), Routes().size());
  for (const Route& route : Routes()) {
    SCOPED_TRACE(route.pattern);
    const std::string pattern(route.pattern);
    ASSERT_TRUE(document["paths"].contains(pattern));
    const nlohmann::json& operation = document["paths"][pattern]["get"];

    NameSet in_query;
    for (const Parameter& parameter : route.parameters) in_query.emplace(parameter.name);
    EXPECT_EQ(ParametersIn(document, operation, "query"), in_query);

    NameSet in_path;
    if (const std::size_t brace = pattern.find('{'); brace != std::string::npos) {
      in_path.insert(pattern.substr(brace + 1, pattern.size() - brace - 2));
    }
    EXPECT_EQ(ParametersIn(document, operation, "path"), in_path);
    EXPECT_EQ(operation.contains("security"), route.is_public);
  }
}

}  // namespace
}  // namespace memprofd
