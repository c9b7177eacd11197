// What verifies hints reads of a build: the same bytes as its log, and as its machine code.

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/binary/x86_code.h"
#include "core/format/compiler_log.h"
#include "tests/support/every_query.h"

namespace memprofd {
namespace {

std::vector<ContextId> IdsIn(std::string_view log) {
  std::vector<ContextId> ids;
  ReadCompilerLog(log, [&](const CompilerMessage& message) { ids.push_back(message.id); });
  return ids;
}

void ReadAsLog(std::string_view bytes) {
  // Only UTF-16 may be refused, and colours cannot be put into it byte by byte.
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    try {
      IdsIn(bytes);
    } catch (const Error&) {
      return;
    }
    return;
  }
  std::string coloured;
  for (const char letter : bytes) coloured += letter == '\n' ? "\r\n\x1b[0m" : std::string(1, letter);
  RequirePromise(IdsIn(coloured) == IdsIn(bytes), "colours and line ends change nothing");
}

void ReadAsCode(std::string_view bytes) {
  ForEachAddressTaken(bytes, 0, [&](std::uint64_t at, std::uint64_t) {
    RequirePromise(at < bytes.size(), "an address lies within the code");
  });
  const FunctionFlow flow(bytes, 0);
  BranchDecoder decoder(bytes, 0);
  // Each may walk through all of the code.
  for (std::size_t count = 0; count < 8; ++count) {
    const std::optional<Branch> branch = decoder.Next();
    if (!branch) break;
    RequirePromise(branch->start < branch->end && branch->end <= bytes.size(), "a branch lies within the code");
    const bool is_constant = flow.ConstantArgument(branch->start, count % 4).has_value();
    RequirePromise(!is_constant || branch->start > 0, "only an instruction before the call can set a constant");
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
