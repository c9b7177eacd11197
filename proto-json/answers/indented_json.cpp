#include "proto-json/answers/indented_json.h"

#include <boost/interprocess/streams/bufferstream.hpp>
#include <iomanip>
#include <memory>
#include <nlohmann/json.hpp>

#include "core/base/error.h"

namespace memprofd {

std::string IndentedJson(std::string_view json) {
  // The parsed document takes several times its text, and a deep flame graph's indentation a hundred times.
  constexpr std::size_t kMaxInputBytes = 4 << 20;
  constexpr std::size_t kMaxOutputBytes = 32 << 20;
  if (json.size() <= kMaxInputBytes) {
    const auto buffer = std::make_unique_for_overwrite<char[]>(kMaxOutputBytes);
    boost::interprocess::obufferstream out(buffer.get(), kMaxOutputBytes);
    out << std::setw(2) << nlohmann::ordered_json::parse(json) << '\n';
    if (out) return {buffer.get(), static_cast<std::size_t>(out.tellp())};
  }
  Fail(ErrorCode::kTooLarge, "this answer is too large to indent; lower limit or max_nodes, or leave out pretty");
}

}  // namespace memprofd
