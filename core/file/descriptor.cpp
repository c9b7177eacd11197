#include "core/file/descriptor.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

namespace memprofd {

std::optional<std::string> ReadUpTo(const Descriptor& file, std::size_t max_bytes) {
  std::string bytes;
  for (std::array<char, 16 << 10> block; bytes.size() < max_bytes;) {
    const std::size_t wanted = std::min(block.size(), max_bytes - bytes.size());
    const ssize_t count = TEMP_FAILURE_RETRY(read(file.get(), block.data(), wanted));
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    bytes.append(block.data(), static_cast<std::size_t>(count));
  }
  return bytes;
}

std::optional<std::string> ReadFileStart(const std::string& path, std::size_t max_bytes) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return std::nullopt;
  return ReadUpTo(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)), max_bytes);
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room{.fd = descriptor, .events = POLLOUT};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace memprofd
