// What verifies hints reads of a build: the same bytes as its log, and as its machine code.

#include <cstdint>
#include <string>
#include <vector>

#include "core/binary/x86_branches.h"
#include "core/format/compiler_log.h"
#include "core/hints/new_hint.h"
#include "tests/support/every_query.h"

namespace memprofd {
namespace {

std::vector<ContextId> IdsIn(std::string_view log) {
  std::vector<ContextId> ids;
  ReadCompilerLog(log, [&](const CompilerMessage& message) { ids.push_back(message.id); });
  return ids;
}

void ReadAsLog(std::string_view bytes) {
  std::string coloured;
  for (const char letter : bytes) coloured += letter == '\n' ? "\r\n\x1b[0m" : std::string(1, letter);
  RequirePromise(IdsIn(coloured) == IdsIn(bytes), "colours and line ends change nothing");
}

void ReadAsCode(std::string_view bytes) {
  ForEachAddressTaken(bytes, 0, [&](std::uint64_t at, std::uint64_t) {
    RequirePromise(at + 4 <= bytes.size(), "an address lies within the code");
  });
  BranchScanner scanner(bytes, 0);
  while (const std::optional<Branch> branch = scanner.Next()) {
    RequirePromise(branch->start < branch->end && branch->end <= bytes.size(), "a branch lies within the code");
    // A copy, so that the sanitizer sees a read past either end.
    const std::size_t length = std::min<std::size_t>(branch->start, kHintReachBytes);
    const std::vector<char> before(&bytes[branch->start - length], &bytes[branch->start]);
    for (const char* symbol : {"_Znwm12__hot_cold_t", "_ZnamSt11align_val_tRKSt9nothrow_t12__hot_cold_t"}) {
      RequirePromise(HintPassedTo(symbol, {before.data(), length}) != ActualHint::kNone, "such a call has some hint");
    }
  }
}

}  // namespace
}  // namespace memprofd

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  memprofd::ReadAsLog(bytes);
  memprofd::ReadAsCode(bytes);
  return 0;
}
