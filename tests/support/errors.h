#pragma once

#include <gmock/gmock.h>

#include <string>

#include "core/base/error.h"

namespace memprofd {

// Matches a callable that throws an Error with this code, and these words in its message.
inline auto FailsWith(ErrorCode code, const std::string& words) {
  return testing::Throws<Error>(testing::AllOf(testing::Property(&Error::code, code),
                                               testing::Property(&Error::what, testing::HasSubstr(words))));
}

}  // namespace memprofd
