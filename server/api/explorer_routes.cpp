#include <algorithm>

#include "proto-json/embedded_file.h"
#include "server/api/route.h"

namespace memprofd {
namespace {

// Names come from other people's binaries. Trusted Types make the browser refuse to parse any string as markup.
constexpr const char* kSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

std::string_view MediaTypeOf(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=utf-8";
  if (name.ends_with(".css")) return "text/css; charset=utf-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

Answer AnswerEmbeddedFile(std::string_view name) {
  // no-cache has the browser check the ETag, so that an upgrade never mixes old and new modules.
  return {std::string(ExplorerFile(name)),
          MediaTypeOf(name),
          {{"Content-Security-Policy", kSecurityPolicy},
           {"Referrer-Policy", "no-referrer"},
           {"Cache-Control", "no-cache"}}};
}

}  // namespace

std::string_view ExplorerFile(std::string_view name) {
#include "embedded/explorer.inc"
  const EmbeddedFile* file = std::ranges::find(kEmbeddedFiles, name, &EmbeddedFile::name);
  if (file == std::end(kEmbeddedFiles)) {
    Fail(ErrorCode::kNotFound, "the explorer has no file '{}'; its page is at /", name);
  }
  return file->bytes;
}

Answer AnswerExplorerPage(Call& /*call*/) { return AnswerEmbeddedFile("index.html"); }

Answer AnswerExplorerFile(Call& call) { return AnswerEmbeddedFile(call.argument()); }

}  // namespace memprofd
