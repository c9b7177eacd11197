#include "server/http/message.h"

#include <spdlog/spdlog.h>
#include <xxhash.h>

#include "core/base/gzip_stream.h"

namespace memprofd::http {
namespace {

// A smaller body fits one packet as it is.
constexpr std::size_t kMinGzipBytes = 1024;
// Empty unless it saves a tenth.
std::string Gzipped(std::string_view bytes) {
  std::string packed;
  GzipStream gzip([&packed](std::string_view piece) { packed += piece; });
  gzip.Write(bytes);
  gzip.Finish();
  if (packed.size() > bytes.size() - bytes.size() / 10) return {};
  packed.shrink_to_fit();  // The cache is charged for the capacity.
  return packed;
}

std::shared_ptr<const Content> ProblemContent(std::string json) {
  return std::make_shared<const Content>(Content{.type = kProblemContentType, .bytes = std::move(json)});
}

}  // namespace

std::shared_ptr<const Content> MakeContent(std::string_view type, std::string bytes, bool may_gzip) {
  const std::uint64_t hash = XXH3_64bits(bytes.data(), bytes.size());
  std::string packed = may_gzip && bytes.size() >= kMinGzipBytes ? Gzipped(bytes) : "";
  const bool is_gzipped = !packed.empty();
  return std::make_shared<const Content>(Content{.type = type,
                                                 .bytes = std::move(is_gzipped ? packed : bytes),
                                                 .etag = fmt::format("\"{:016x}{}\"", hash, is_gzipped ? "-gzip" : ""),
                                                 .is_gzipped = is_gzipped});
}

Response ProblemResponse(const ProblemKind& kind, std::string_view detail, Headers headers) {
  return {.status = kind.status, .content = ProblemContent(ProblemJson(kind, detail)), .headers = std::move(headers)};
}

Response ProblemResponse(const Error& error, std::string_view route) {
  const int status = ProblemKindOf(error.code()).status;
  return {.status = status, .route = route, .content = ProblemContent(ProblemJson(error)), .error = error};
}

Error CaughtError() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorCode::kUnavailable, "the server is out of memory; ask for less, or try again"};
  } catch (const std::exception& error) {
    spdlog::error("internal error: {}", error.what());
    return {ErrorCode::kInternal, fmt::format("this is a bug in memprofd: {}", error.what())};
  }
}

}  // namespace memprofd::http
