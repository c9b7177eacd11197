#include "config/small_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/file/descriptor.h"

namespace memprofd::config {

std::string ReadSmallFile(const std::string& path, std::string_view role) {
  constexpr std::size_t kMaxBytes = 1 << 20;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) throw Error::System(fmt::format("open the {}", role), path, errno);
  const std::optional<std::string> text = ReadUpTo(file, kMaxBytes + 1);
  if (!text) throw Error::System(fmt::format("read the {}", role), path, errno);
  if (text->size() > kMaxBytes) Fail(ErrorCode::kTooLarge, "{} is over 1 MiB, too large for a {}", path, role);
  if (text->find('\0') != std::string::npos) {
    Fail(ErrorCode::kUnsupported, "the {} {} is binary or UTF-16; save it as UTF-8 text", role, path);
  }
  return std::string(WithoutByteOrderMark(*text));
}

std::string ReadToken(const std::string& path) {
  std::string token(Trimmed(ReadSmallFile(path, "token file")));
  if (token.empty() || std::ranges::any_of(token, [](unsigned char byte) { return byte < ' ' || byte == 0x7f; })) {
    Fail(ErrorCode::kUnsupported,
         "the token file {} has to hold one line with the token, such as from 'openssl rand -hex 32'", path);
  }
  return token;
}

}  // namespace memprofd::config
