#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace memprofd {

// Takes the next piece of an export. It ends the export by throwing.
using Sink = std::function<void(std::string_view)>;

// Exports hand over about this much at a time.
inline constexpr std::size_t kSinkBytes = 128 << 10;

// Hands over and clears a buffer that has grown to `min_bytes`.
template <typename Buffer>
void FlushTo(const Sink& sink, Buffer& buffer, std::size_t min_bytes = kSinkBytes) {
  if (buffer.size() < min_bytes) return;
  sink({buffer.data(), buffer.size()});
  buffer.clear();
}

}  // namespace memprofd
