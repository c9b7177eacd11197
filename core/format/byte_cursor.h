#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/base/error.h"

namespace memprofd {

static_assert(std::endian::native == std::endian::little, "profiles are read in the machine's byte order");

// For callers that have checked the range already.
template <typename T>
T LoadUnaligned(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

// Asks for a cache line that is about to be read.
inline void PrefetchLine(const void* at) {
  __builtin_prefetch(at);
  asm volatile("");  // GCC drops the calls of a function that does nothing but prefetch.
}

// Reads one part of a file from front to back and never leaves it. Every value is copied out once, because
// mapped bytes can change between two reads. Offsets count from the start of the file; an overrun is kCorrupt.
class ByteCursor {
 public:
  ByteCursor() = default;
  // `part` names the bytes in messages, and has to be a literal.
  ByteCursor(std::string_view file, const char* part) : file_(file.data()), end_(file.size()), part_(part) {}

  std::uint64_t offset() const { return offset_; }
  std::uint64_t end() const { return end_; }
  std::uint64_t left() const { return end_ - offset_; }
  const char* part() const { return part_; }
  // The next byte; `left()` of them may be read.
  const char* data() const { return file_ + offset_; }

  template <typename T>
  T Read() {
    const char* at = data();
    Skip(sizeof(T));
    return LoadUnaligned<T>(at);
  }
  std::uint64_t ReadU64() { return Read<std::uint64_t>(); }

  std::string_view ReadBytes(std::uint64_t length) {
    if (length > left()) FailCorrupt(part_, offset_, "{} bytes are needed but only {} are left", length, left());
    const char* start = data();
    offset_ += length;
    return {start, length};
  }
  void Skip(std::uint64_t length) { ReadBytes(length); }

  // An unsigned LEB128 number. Protocol Buffers' varints are the same, so protozero writes them.
  std::uint64_t ReadLeb() {
    const std::uint64_t start = offset_;
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = Read<std::uint8_t>();
      if (shift == 63 && byte > 1) break;
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    FailCorrupt(part_, start, "a length does not fit in 64 bits");
  }
  // Also a signed one.
  void SkipLeb() {
    while (Read<std::uint8_t>() >= 0x80) continue;
  }

  // A u64 count of things that each take at least `min_bytes` of what is left.
  std::uint64_t ReadCount(std::uint64_t min_bytes, const char* things) {
    const std::uint64_t count = ReadU64();
    std::uint64_t needed = 0;
    if (__builtin_mul_overflow(count, min_bytes, &needed) || needed > left()) {
      FailCorrupt(part_, offset_ - sizeof count, "{} {} do not fit in {} bytes", count, things, left());
    }
    return count;
  }

  // The next `length` bytes as a part of their own.
  ByteCursor Take(std::uint64_t length, const char* part) {
    const std::uint64_t start = offset_;
    Skip(length);
    return {file_, start, offset_, part};
  }

  // The bytes from `start` to `end`, which have to lie within what is left here.
  ByteCursor Between(std::uint64_t start, std::uint64_t end, const char* part) const {
    if (start < offset_ || start > end || end > end_) {
      FailCorrupt(part, start, "its bytes {} to {} are not within {} to {}", start, end, offset_, end_);
    }
    return {file_, start, end, part};
  }
  ByteCursor From(std::uint64_t start, const char* part) const { return Between(start, end_, part); }

 private:
  ByteCursor(const char* file, std::uint64_t offset, std::uint64_t end, const char* part)
      : file_(file), offset_(offset), end_(end), part_(part) {}

  const char* file_ = nullptr;
  std::uint64_t offset_ = 0;
  std::uint64_t end_ = 0;
  const char* part_ = "file";
};

}  // namespace memprofd
