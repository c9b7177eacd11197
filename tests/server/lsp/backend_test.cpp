#include "server/lsp/backend.h"

#include <gmock/gmock.h>

#include "tests/support/errors.h"

namespace memprofd::lsp {
namespace {

// Nothing is sent before the first question.
TEST(DaemonBackend, TakesHostPortAndPrefix) {
  for (const char* url : {"HTTP://a_b.example", "a.example:65535/x/y//", "http://[::1]:1", "10.0.0.1.example:80"}) {
    EXPECT_NO_THROW(DaemonBackend(url, "")) << url;
  }
  for (const char* url : {"", "http://", "a:65536", "a:", "http://a b", "http://a%0d%0ab", "a/#b", "a/?b", "me@a"}) {
    EXPECT_THAT([&] { DaemonBackend(url, ""); }, FailsWith(ErrorCode::kBadRequest, "http://HOST")) << url;
  }
}

}  // namespace
}  // namespace memprofd::lsp
