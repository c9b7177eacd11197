#pragma once

#include <unistd.h>

#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace memprofd {

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int get() const { return number_; }
  // Leads to the same file, whatever has become of its path.
  std::string ProcPath() const { return "/proc/self/fd/" + std::to_string(number_); }
  // Gives up ownership.
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Reads on to the end of the file, or until it has `max_bytes`. Nothing, with `errno` set, if the system refuses.
std::optional<std::string> ReadUpTo(const Descriptor& file, std::size_t max_bytes);

// The first bytes of a regular file. Nothing for any other kind, and for one that cannot be read.
std::optional<std::string> ReadFileStart(const std::string& path, std::size_t max_bytes);

// Goes on after a short write or a signal, and waits for a full pipe. False, with `errno` set, if the system refuses.
[[nodiscard]] bool WriteAll(int descriptor, std::string_view bytes);

}  // namespace memprofd
