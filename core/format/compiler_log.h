#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string_view>

#include "core/model/guid.h"

namespace memprofd {

// What clang or lld says of one context under -memprof-print-match-info and -memprof-report-hinted-sizes.
struct CompilerMessage {
  enum class Kind : std::uint8_t {
    kMatch,           // `is_cold` is the context's class, and `size` its size.
    kCompileVerdict,  // `is_cold` is the hint, here and in the next.
    kLinkVerdict,
    kFragment,  // Digits outside a whole message, which may or may not be an id.
  };

  Kind kind = Kind::kFragment;
  ContextId id{};
  bool is_cold = false;
  std::uint64_t size = 0;
};

// Finds the messages among any other text, whatever its colours, line ends and prefixes. LLVM writes a message in
// pieces, so parallel jobs can tear each other's into fragments.
void ReadCompilerLog(std::string_view log, const std::function<void(const CompilerMessage&)>& visit,
                     const std::stop_token& stop = {});

}  // namespace memprofd
