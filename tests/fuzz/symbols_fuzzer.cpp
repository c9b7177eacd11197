// A symbols file: read, written and read again, searched, and laid over a profile.

#include <cstdint>

#include "core/base/error.h"
#include "core/file/mapped_file.h"
#include "core/symbols/name_lookup.h"
#include "proto-json/answers/symbols_file.h"
#include "tests/support/every_query.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace memprofd;
  static const MappedFile profile("tests/fixtures/indexed/yaml-callees-v4.memprofdata");
  std::optional<SymbolTable> symbols;
  try {
    symbols = ParseSymbolsFile({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  const std::string written = SymbolsFileJson(*symbols);
  RequirePromise(SymbolsFileJson(ParseSymbolsFile(written)) == written, "a written file reads back the same");
  RunEveryQuery(profile.bytes(), symbols);
  try {
    for (const FunctionSymbol& function : symbols->functions()) {
      SearchFunctions(*symbols, function.short_name);
      FindFunction(*symbols, function.name);
    }
  } catch (const Error& error) {
    RequirePromise(error.code() != ErrorCode::kCorrupt, "a name is found, ambiguous or unknown");
  }
  return 0;
}
