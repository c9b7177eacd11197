#pragma once

#include <type_traits>

namespace memprofd {

// Runs `read` on bytes that others may rewrite, and returns its result. If they changed meanwhile, whatever it made
// of them, errors included, gives way to what `source.RequireIntact()` throws.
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
