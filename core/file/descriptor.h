#pragma once

#include <unistd.h>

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
  // Gives up ownership.
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};

// Goes on after a short write or a signal, and waits for a full pipe. False, with `errno` set, if the system refuses.
[[nodiscard]] bool WriteAll(int descriptor, std::string_view bytes);

}  // namespace memprofd
