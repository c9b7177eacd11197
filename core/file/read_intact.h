#pragma once

#include <type_traits>

namespace memprofd {

// Runs `read` on bytes that others may rewrite, and returns its result. If the bytes changed meanwhile,
// its result or error is dropped, and `source.RequireIntact()` throws instead.
template <typename Source, typename Read>
auto ReadIntact(const Source& source, Read read) {
  const auto attempt = [&] {
    try {
      return read();
    } catch (...) {
      source.RequireIntact();
      throw;
    }
  };
  if constexpr (std::is_void_v<std::invoke_result_t<Read>>) {
    attempt();
    source.RequireIntact();
  } else {
    auto result = attempt();
    source.RequireIntact();
    return result;
  }
}

}  // namespace memprofd
