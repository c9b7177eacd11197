// A request target, through the routes to its answer, for profiles with and without names and counters.

#include <spdlog/spdlog.h>

#include <cstdint>

#include "server/api/api.h"
#include "tests/support/every_query.h"

namespace memprofd {
namespace {

Api& FuzzedApi() {
  static const Settings settings = [] {
    spdlog::set_level(spdlog::level::err);
    return Settings{.profiles = {"a=tests/fixtures/indexed/tiny-llvm22-v4-two-runs.memprofdata",
                                 "b=tests/fixtures/indexed/yaml-stacks-v2.memprofdata",
                                 "c=tests/fixtures/indexed/yaml-schema-none-v4.memprofdata",
                                 "d=tests/fixtures/indexed/yaml-data-access-v4.memprofdata"},
                    .symbols = {"a=tests/fuzz/seeds/tiny.symbols.json"},
                    .cache_bytes = 1 << 20};
  }();
  static Catalog catalog(settings, {});
  catalog.Acquire("a")->AwaitNames();  // Until then, /readyz is rightly a 503.
  static Api api(catalog, settings);
  return api;
}

void AskFuzzedTarget(std::string_view target) {
  const http::Response response = FuzzedApi().Ask(target);
  RequirePromise(response.status < 500, "no request is a fault of the server");
  if (response.stream) {
    response.stream([](std::string_view) {});
    return;
  }
  const std::string& body = response.content->bytes;
  if (!response.content->type.ends_with("json") || response.route == "/openapi.json") return;
  RequireJson(body);
  constexpr std::string_view kNextKey = R"("next":")";
  if (const std::size_t key = body.find(kNextKey); key != std::string::npos) {
    const std::size_t start = key + kNextKey.size();
    const std::string next = body.substr(start, body.find('"', start) - start);
    RequirePromise(FuzzedApi().Ask(next).status == 200, "the next page is there");
  }
}

}  // namespace
}  // namespace memprofd

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  memprofd::AskFuzzedTarget({reinterpret_cast<const char*>(data), size});
  return 0;
}
