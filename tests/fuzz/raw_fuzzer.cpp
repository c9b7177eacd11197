// A raw dump, with every address and counter that it yields.

#include <cstdint>

#include "core/format/raw_profile.h"
#include "core/import/raw_conversion.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace memprofd;
  const std::string_view file(reinterpret_cast<const char*>(data), size);
  try {
    const RawProfile raw(file);
    [[maybe_unused]] volatile std::uint64_t read = 0;
    for (const RawContext& context : raw.contexts()) {
      read = raw.dumps().at(context.dump).size();
      for (std::size_t i = 0; i < context.depth(); ++i) read = context.AddressAt(i);
      for (const Field field : raw.schema().fields()) read = raw.Get(context, field);
    }
    ConvertRaw(file, {}, {}, {});  // Refuses, and words the dump's build ids.
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
