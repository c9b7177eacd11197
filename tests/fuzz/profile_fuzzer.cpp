// An indexed profile, maybe with a recording section, followed by every query and renderer.

#include <cstdint>
#include <vector>

#include "tests/support/every_query.h"
#include "tests/support/recording_bytes.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<char> file(data, data + size);
  memprofd::RepairRecordingChecksum(file);
  memprofd::RunEveryQuery({file.data(), file.size()});
  return 0;
}
