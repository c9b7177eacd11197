#include "server/api/explorer_routes.h"

#include <algorithm>

#include "proto-json/embedded_file.h"

namespace memprofd {
namespace {

// Names come from other people's binaries. Trusted Types make the browser refuse to parse any string as markup.
// no-cache has it check the ETag, so that an upgrade never mixes old and new modules.
constexpr std::string_view kExplorerHeaders =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "Cache-Control: no-cache\r\n";

std::string_view MediaTypeOf(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

Plan PlanEmbeddedFile(std::string_view name) {
#include "embedded/explorer.inc"
  const EmbeddedFile* file = std::ranges::find(kEmbeddedFiles, name, &EmbeddedFile::name);
  if (file == std::end(kEmbeddedFiles)) {
    Fail(ErrorCode::kNotFound, "the explorer has no file '{}'; its page is at /", name);
  }
  return {[file](Call&) -> Answer {
    return {std::string(file->bytes), MediaTypeOf(file->name), std::string(kExplorerHeaders)};
  }};
}

}  // namespace

Plan PlanExplorerPage(const RouteRequest& /*request*/) { return PlanEmbeddedFile("index.html"); }

Plan PlanExplorerFile(const RouteRequest& request) { return PlanEmbeddedFile(request.argument); }

}  // namespace memprofd
