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

Response ProblemWithBody(int status, std::string json) {
  return {.status = status,
          .content = std::make_shared<const Content>(Content{.type = kProblemContentType, .bytes = std::move(json)})};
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

Response ProblemResponse(const ProblemKind& kind, std::string_view detail) {
  return ProblemWithBody(kind.status, ProblemJson(kind, detail));
}

Response ProblemResponse(const Error& error) {
  return ProblemWithBody(ProblemKindOf(error.code()).status, ProblemJson(error));
}

Response CaughtProblem() {
  try {
    throw;
  } catch (const Error& error) {
    return ProblemResponse(error);
  } catch (const std::bad_alloc&) {
    return ProblemResponse(problems::kUnavailable, "the server is out of memory; ask for less, or try again");
  } catch (const std::exception& error) {
    spdlog::error("internal error: {}", error.what());
    return ProblemResponse(problems::kInternal, fmt::format("this is a bug in memprofd: {}", error.what()));
  } catch (...) {
    spdlog::error("internal error of an unknown kind");
    return ProblemResponse(problems::kInternal, "this is a bug in memprofd");
  }
}

}  // namespace memprofd::http
