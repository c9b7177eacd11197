#include "core/base/error.h"

#include <system_error>

namespace memprofd {

Error Error::Corrupt(std::string_view part, std::uint64_t offset, std::string_view problem) {
  Error error(ErrorCode::kCorrupt,
              fmt::format("damaged {} at offset {}: {}; copy or create the file again", part, offset, problem));
  error.offset_ = offset;
  return error;
}

Error Error::System(std::string_view action, std::string_view path, int error_number) {
  return {ErrorCode::kSystem,
          fmt::format("cannot {} {}: {}", action, path, std::generic_category().message(error_number))};
}

Error Error::About(std::string_view subject) const {
  Error error(code_, fmt::format("{}: {}", subject, what()), candidates_);
  error.offset_ = offset_;
  return error;
}

}  // namespace memprofd
